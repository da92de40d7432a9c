// The service's time. Expiry and "the last hour" are by its clock, whatever the browser's says.

const NOISE_MS = 3000;
let offset = 0;

export const now = () => Date.now() + offset;

export function setClock(dateHeader) {
  const difference = Date.parse(dateHeader) - Date.now();
  if (!Number.isNaN(difference)) offset = Math.abs(difference) > NOISE_MS ? difference : 0;
}
