// The pages of the situation report: its sections, then a sheet for each map.

#import "blocks.typ": *

#let head = doc.header
#set document(title: head.kicker + ": " + head.title, author: "Aftermap")
#set text(font: doc.fonts, size: 9pt, fill: ink, lang: "en", hyphenate: false)
#set par(leading: 0.6em, spacing: 0.95em)
#show heading.where(level: 1): it => block(
  above: 16pt, below: 8pt, width: 100%, sticky: true, inset: (bottom: 4pt), stroke: (bottom: 0.8pt + accent),
  text(size: 12.5pt, fill: accent, it.body),
)
#show heading.where(level: 2): it => block(above: 12pt, below: 6pt, sticky: true, text(size: 9.5pt, it.body))

#let ends(start, end) = small(grid(columns: (1fr, auto), column-gutter: 12pt, start, end))
#let shortened(words) = if words.clusters().len() > 60 { words.clusters().slice(0, 59).join() + "…" } else { words }
#set page(
  paper: "a4",
  margin: (x: 17mm, top: 20mm, bottom: 18mm),
  header: context if here().page() > 1 {
    let stamp = if head.synthetic != "" { text(fill: alarm, weight: "bold", "SYNTHETIC · ") }
    ends(stamp + strong(head.kicker) + " · " + plain(shortened(head.title)), head.as_of)
  },
  footer: context ends(text(size: 6.5pt, doc.footer), [Page #counter(page).display() of #counter(page).final().first()]),
)

#if head.synthetic != "" { block(width: 100%, fill: alarm, inset: 7pt, text(fill: white, strong(head.synthetic))) }
#block(width: 100%, fill: accent, inset: 12pt, {
  set text(fill: white)
  block(below: 9pt, text(size: 9pt, weight: "bold", tracking: 0.6pt, upper(head.kicker)))
  block(below: 11pt, text(size: 21pt, weight: "bold", plain(head.title)))
  text(size: 8.5pt, head.as_of + " · " + head.produced)
})
#par(text(size: 8pt, strong(head.status) + " " + text(fill: grey, head.caution)))

#for section in doc.sections {
  heading(level: 1, section.title)
  for each in section.blocks { setters.at(each.type)(each) }
}

// A map carries its own title, so its heading is only for the bookmarks.
#for picture in maps {
  page(flipped: picture.width > picture.height, margin: (x: 10mm, top: 14mm, bottom: 13mm), {
    show heading: none
    [#heading(level: 1, map-name(picture) + ": " + picture.title)#map-label(picture)]
    place(center + horizon, image(picture.file, width: 100%, height: 100%, fit: "contain", alt: picture.description))
  })
}
