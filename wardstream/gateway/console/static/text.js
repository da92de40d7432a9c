// Text as a person must see it: nothing in it is invisible, and nothing turns its neighbours round.

// Controls, format characters, lone surrogates, private and unassigned code points, unusual spaces, and blank glyphs.
const HIDDEN = /(?![ \n\t])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800\ufffc\u{1d159}]/gu;
const MIXED = /\p{sc=Latin}[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}]\p{sc=Latin}/u;

export const hasHidden = (text) => text.search(HIDDEN) >= 0;

/** The passage round the first place where Latin meets an alphabet that can pass for it. */
export function mixedPassage(text) {
  const index = text.search(MIXED);
  return (
    index >= 0 &&
    text
      .slice(Math.max(index - 20, 0), index + 22)
      .split(/\s/)
      .find((word) => MIXED.test(word))
  );
}

const codeOf = (letter) => `U+${letter.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

/** Text nodes, with a labelled mark in place of each run of hidden characters. */
export function revealed(text) {
  const nodes = document.createDocumentFragment();
  let done = 0;
  let mark = null;
  for (const { 0: letter, index } of text.matchAll(HIDDEN)) {
    if (mark && index === done) {
      mark.append(` ${codeOf(letter)}`);
    } else {
      mark = document.createElement("mark");
      mark.className = "code-point";
      mark.append(codeOf(letter));
      nodes.append(text.slice(done, index), mark);
    }
    done = index + letter.length;
  }
  nodes.append(text.slice(done));
  return nodes;
}

/** The first `length` code units, without splitting a surrogate pair. */
export function head(text, length) {
  return text.slice(0, text.codePointAt(length - 1) > 0xffff ? length - 1 : length);
}

export const shortened = (text, length) => (text.length > length ? `${head(text, length)}…` : text);

/** As the archive's columns have it. A URL cannot carry a lone surrogate either. */
export const spelt = (text) => text.replace(/\p{Cs}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`);
