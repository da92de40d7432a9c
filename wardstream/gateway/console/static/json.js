// JSON that keeps long numbers exact: an account number must not be rounded on its way to an approver.

const mayBeRounded = (value) => Number.isInteger(value) && !Number.isSafeInteger(value);

export function parse(text) {
  return JSON.parse(text, (_, value, context) => {
    if (!mayBeRounded(value)) return value;
    return JSON.rawJSON ? JSON.rawJSON(context.source) : `about ${value} (this browser rounds long numbers)`;
  });
}

export function pretty(value) {
  const compact = JSON.stringify(value);
  // Indenting a large, deep value would multiply its size.
  return compact.length > 60 && compact.length < 20_000 ? JSON.stringify(value, null, 2) : compact;
}
