// Adjustments to the theme's search, downloads and phone layout.

const GLOSSARY_SCORE_BONUS = 100; // above any score that Sphinx gives
const NON_PROSE_SELECTOR = ".cell_input, details > summary, div.math, .nlk-slider, .onlyprint";

/** Return inline TeX as plain text if it holds only symbols, and otherwise an ellipsis. */
function convertTexToText(tex) {
  // TeX and HTML name the Greek letters and the common relations alike.
  const html = tex.slice(2, -2).replace(/\\[,;]|_/g, "").replace(/\\([a-z]+)/gi, "&$1;");
  const text = new DOMParser().parseFromString(html, "text/html").body.textContent;
  return /[\\{}^&;]/.test(text) ? "…" : text;
}

/** Rank a glossary entry first, and take excerpts from prose only. */
function adjustSearch() {
  Scorer.score = ([documentName, , anchor, , score]) =>
    score + (documentName === "book/glossary" && anchor ? GLOSSARY_SCORE_BONUS : 0);

  const extractText = Search.htmlToText;
  Search.htmlToText = (html, anchor) => {
    const page = new DOMParser().parseFromString(html, "text/html");
    page.querySelectorAll(NON_PROSE_SELECTOR).forEach((element) => element.remove());
    for (const formula of page.querySelectorAll("span.math")) {
      formula.textContent = convertTexToText(formula.textContent);
    }
    const article = page.querySelector("article").outerHTML;
    return extractText(`<div role="main">${article}</div>`, anchor);
  };
}

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search !== "undefined") adjustSearch();
  for (const link of document.querySelectorAll("a.btn-download-source-button")) link.download = "";
});

// A link within the page loads nothing, so the theme leaves its drawer open over the text.
document.addEventListener("click", (event) => {
  event.target.closest("dialog a[href^='#']")?.closest("dialog").close();
});
