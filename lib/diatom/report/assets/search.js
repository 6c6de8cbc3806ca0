// Whole-word search, shared by the reviews and the items. A query is a list of terms that must all
// occur: words, "quoted phrases", and words with * as a wildcard.

// In these scripts a word has no delimiter (Korean attaches its particles), so any substring matches.
const UNSPACED = `[${["Han", "Hiragana", "Katakana", "Hangul", "Thai", "Lao", "Khmer", "Myanmar", "Tibetan"]
  .map((script) => `\\p{scx=${script}}`).join("")}]`;
const WORD_CHARACTER = `[[\\p{L}\\p{N}\\p{M}]--${UNSPACED}]`;
const SEPARATOR = "[[\\s\\p{P}]--[%#@&*]]";
const QUOTES = '"“”„«»「」『』';
const UNSPACED_PATTERN = new RegExp(UNSPACED, "v");
const WORD_PATTERN = new RegExp(WORD_CHARACTER, "v");
// Accents, the optional vowels of Hebrew and Arabic, and invisible characters. Other marks, such
// as Japanese voicing and Thai vowels, distinguish words.
const IGNORED_CHARACTERS = /[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u064b-\u0652\p{Default_Ignorable_Code_Point}]/gu;

const normalizeText = (text) => text.replace(/[’‘`´ʼ]/g, "'").replaceAll("™", "®").normalize("NFKD")
  .replace(IGNORED_CHARACTERS, "").normalize("NFC").toLowerCase().replaceAll("ς", "σ");

// An apostrophe is optional, so that "dont" and "don't" match each other.
const compileToken = (token) => Array.from(token.replace(/\*+/g, "*"), (character) =>
  (character === "*" ? `${WORD_CHARACTER}*` : `\\u{${character.codePointAt(0).toString(16)}}`)).join("'?");

// Returns the source of a regular expression for a normalized word or phrase.
function compileTerm(term) {
  const trimmed = term.replaceAll("'", "").replace(new RegExp(`^${SEPARATOR}+|${SEPARATOR}+$`, "gv"), "");
  if (!/[^*]/.test(trimmed)) return Array.from(term, (character) => `\\u{${character.codePointAt(0).toString(16)}}`).join("");
  const parts = trimmed.split(new RegExp(`(${SEPARATOR}+)`, "v")); // tokens, with the separators at odd indices
  const body = parts.map((part, index) => {
    if (index % 2 === 0) return compileToken(part);
    // A phrase spans the end of a sentence only where the query does.
    const gap = `[^\\p{L}\\p{N}\\p{M}${/\p{STerm}/u.test(part) ? "" : "\\p{STerm}"}]`;
    return gap + (UNSPACED_PATTERN.test(parts[index - 1].at(-1) + parts[index + 1][0]) ? "*" : "+");
  }).join("");
  const characters = Array.from(trimmed);
  const needsBoundary = (character) => character === "*" || WORD_PATTERN.test(character);
  const start = needsBoundary(characters[0]) ? `(?<!${WORD_CHARACTER})` : "";
  // "app" matches "app's", but "won" does not match "won't".
  const end = needsBoundary(characters.at(-1)) ? `(?!${WORD_CHARACTER}|'t\\b)` : "(?!\\p{M})";
  return start + body + end;
}

// Returns a regular expression for each term of `query`. An unclosed quote runs to the end.
function parseQuery(query) {
  const matches = normalizeText(query).matchAll(new RegExp(`[${QUOTES}]([^${QUOTES}]*)[${QUOTES}]?|[^\\s${QUOTES}]+`, "g"));
  const terms = Array.from(matches, ([word, phrase]) => (phrase ?? word).trim()).filter(Boolean);
  // Punctuation is a term only if there is no other, so that "Law - Order" is two words.
  const words = terms.filter((term) => /[^\s\p{P}]/u.test(term));
  return (words.length ? words : terms).map((term) => new RegExp(compileTerm(term), "gv"));
}

const matchesAll = (normalizedText, patterns) => patterns.every((pattern) => normalizedText.search(pattern) >= 0);

// Returns the [start, end] offsets in `text` of every match of `patterns`, in UTF-16 code units.
function findMatches(text, patterns) {
  if (!patterns.length) return [];
  let normalizedText = "";
  const ranges = []; // for each code unit of normalizedText, the range of its grapheme in text
  for (const { segment, index } of new Intl.Segmenter().segment(text)) {
    normalizedText += normalizeText(segment);
    while (ranges.length < normalizedText.length) ranges.push([index, index + segment.length]);
  }
  return patterns.flatMap((pattern) => Array.from(normalizedText.matchAll(pattern)))
    .filter((match) => match[0])
    .map((match) => [ranges[match.index][0], ranges[match.index + match[0].length - 1][1]]);
}

// Returns the union of [start, end] ranges, sorted and without overlaps.
function mergeRanges(ranges) {
  const merged = [];
  for (const [start, end] of ranges.toSorted(([a], [b]) => a - b)) {
    if (merged.length && start <= merged.at(-1)[1]) merged.at(-1)[1] = Math.max(merged.at(-1)[1], end);
    else merged.push([start, end]);
  }
  return merged;
}

// Returns the nodes of text[from:to], with `renderRange` for each of `ranges` and `renderGap` between them.
function renderRanges([from, to], ranges, renderRange, renderGap) {
  const nodes = [];
  let offset = from;
  for (const [start, end] of mergeRanges(ranges)) {
    if (end <= from || start >= to) continue;
    nodes.push(renderGap([offset, Math.max(start, from)]), renderRange([Math.max(start, from), (offset = Math.min(end, to))]));
  }
  return [...nodes, renderGap([offset, to])].flat();
}

// Returns the nodes of `text` within `range`, with each of `matches` highlighted.
const highlightMatches = (text, matches, range = [0, text.length]) => renderRanges(range, matches,
  (match) => make("mark", { className: "match" }, text.slice(...match)), (gap) => text.slice(...gap));
