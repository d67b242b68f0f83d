// Placeholder pictures for products that have no image. example.css draws them.

const PATTERNS = 8;
const PALETTES = [
  /\b(sage|green|olive|mint)\b/i,
  /\b(amber|yellow|gold|orange)\b/i,
  /\b(slate|gr[ae]y|black|silver)\b/i,
  /\b(ivory|white|cream|brown)\b/i,
  /\b(indigo|blue|navy|purple)\b/i,
  /\b(coral|red|pink|rose)\b/i,
];

const hash = (text) => [...text].reduce((sum, letter) => (sum * 131 + letter.codePointAt(0)) % 65_521, 7);

/** Colour a card's `.art` by any colour in its name. The name's last word picks the pattern, so like looks like. */
export function paint(card) {
  const name = card.querySelector(".name").textContent;
  const named = PALETTES.findIndex((words) => words.test(name));
  const { dataset } = card.querySelector(".art");
  dataset.palette = named >= 0 ? named : hash(name) % PALETTES.length;
  dataset.pattern = hash(name.split(" ").at(-1)) % PATTERNS;
  return card;
}
