// To the search engine, a leading dash excludes a word. Readers mean an option, such as --timing.
document.querySelector(".md-search__input").addEventListener("input", ({ target }) => {
  const words = target.value.replace(/(^|\s)-+(?=\w)/g, "$1");
  if (words !== target.value) target.value = words;
});
