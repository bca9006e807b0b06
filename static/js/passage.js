// A check sample's passage stands within its article, so the page opens at the passage.

await document.fonts.ready;
document.querySelector("#sheet")?.scrollIntoView({ block: "center" });
