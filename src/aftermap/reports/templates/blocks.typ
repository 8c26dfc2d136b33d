// How each block of a document is set. A string from the JSON is always shown as text, and never evaluated.

#let doc = json("document.json")
#let (ink, grey, rule, accent) = (rgb("#1b242d"), rgb("#5b6570"), rgb("#d5dae0"), rgb("#14508c"))
#let (wash, alarm) = (rgb("#f1f5f9"), rgb("#9c1136"))

#let blocks-of(kind) = doc.sections.map(section => section.blocks).flatten().filter(each => each.type == kind)
#let maps = blocks-of("Picture").filter(picture => picture.kind == "map")
#let listed-steps = blocks-of("Method").map(method => method.steps).flatten().map(step => step.number)

#let step-number(step) = if step != none {
  let number = doc.step_numbers.at(step.split(".").first(), default: none)
  if number in listed-steps { number }
}
#let step-label(number) = label("step-" + str(number))

// The mark is bracketed, so that on paper it is not read as a power.
#let cited(body, step, mark: true) = {
  let number = step-number(step)
  if number == none { return body }
  link(step-label(number), {
    body
    if mark { sym.space.nobreak + text(size: 6pt, weight: "regular", fill: accent, "[" + str(number) + "]") }
  })
}

// Without a place to break, a long word would run over its neighbours.
#let breakable(words) = words.replace(
  regex("[\p{Latin}\d_]{28,}"),
  long => long.text.clusters().chunks(12).map(array.join).join("\u{200b}"),
)
// Keeps a right-to-left name from reordering the figures beside it.
#let plain(words) = breakable(words).replace(
  regex("[\p{Arabic}\p{Hebrew}]([\p{Arabic}\p{Hebrew}\p{M} ]*[\p{Arabic}\p{Hebrew}\p{M}])?"),
  name => name.text + "\u{200e}",
)

#let spans(items) = for span in items {
  cited(if span.strong { strong(plain(span.text)) } else { plain(span.text) }, span.step)
}
#let small(body) = text(size: 7.5pt, fill: grey, body)
#let panel(colour, fill, body) = block(width: 100%, fill: fill, stroke: (left: 2pt + colour), inset: 8pt, body)
#let warning = panel.with(rgb("#c77700"), rgb("#fff7e6"))

#let paragraph(it) = {
  let body = spans(it.text)
  if it.style == "note" { par(small(body)) } else if it.style == "warning" { warning(body) } else { par(body) }
}

#let bullets(it) = {
  if it.title != "" { heading(level: 2, it.title) }
  let body = list(spacing: 0.85em, marker: text(fill: accent, sym.bullet), ..it.items.map(spans))
  if it.style == "highlight" { panel(accent, wash, text(size: 9.5pt, body)) } else if it.style == "warning" {
    warning(text(size: 8.5pt, body))
  } else { text(size: if it.title != "" { 8pt } else { 9pt }, body) }
}

#let amount(cell, size, weight) = cited(
  {
    text(size: if cell.numeric { size } else { calc.min(size, 11pt) }, weight: weight, plain(cell.text))
    if cell.aside != "" { sym.space.nobreak + text(size: calc.max(size * 0.55, 7pt), cell.aside) }
  },
  cell.step,
)

#let key-figures(it) = grid(
  columns: (1fr,) * 3,
  gutter: 6pt,
  inset: 7pt,
  fill: (x, y) => if y * 3 + x < it.figures.len() { wash },
  ..it.figures.map(figure => grid.cell(breakable: false, {
    set block(spacing: 6pt)
    block(text(size: 8pt, weight: "bold", fill: grey, figure.label))
    block(text(fill: accent, amount(figure.value, 17pt, "bold")))
    set text(size: 7.5pt)
    set par(leading: 0.45em)
    grid(
      columns: (1fr, auto), row-gutter: 4.5pt, column-gutter: 4pt, inset: 0pt, align: (left, right),
      ..figure.details.map(detail => (text(fill: grey, detail.label), amount(detail.value, 7.5pt, "regular"))).flatten(),
    )
  })),
)

#let table-cell(cell, step: none, total: false) = table.cell(
  // Long text may run on to the next page.
  breakable: cell.text.len() > 300,
  align: if cell.numeric { right } else { left },
  {
    if cell.share != none {
      place(right, dy: -2pt, rect(width: calc.clamp(cell.share, 0, 1) * 100%, height: 9.5pt, fill: rgb("#cfe2f3")))
    }
    let body = text(fill: if cell.faint { grey } else { ink }, weight: if total { "bold" } else { "regular" }, plain(cell.text))
    if cell.aside != "" { body += " " + text(size: 6.5pt, weight: "regular", fill: grey, plain(cell.aside)) }
    if cell.step != none { cited(body, cell.step) } else { cited(body, if cell.numeric { step }, mark: false) }
  },
)

// The unit and the step stand on a line of their own, which keeps columns narrow.
#let header-cell(cell, two-lines: false) = table.cell(align: (if cell.numeric { right } else { left }) + bottom, {
  text(size: 7pt, weight: "bold", plain(cell.text))
  if two-lines { linebreak() + box(height: 4.6pt) }
  cited(text(size: 6.5pt, fill: grey, if two-lines { cell.aside }), cell.step)
})

#let ruled = table.with(stroke: (_, y) => (bottom: if y == 0 { 0.7pt + ink } else { 0.3pt + rule }), inset: (x: 3.5pt, y: 3.5pt))

// A column's share of the width grows with its longest entry, but more slowly, since text can wrap.
#let column-width(part, at) = {
  let entries = (part.rows + part.remainders + part.total).map(row => row.at(at))
  let letters = entries.map(cell => cell.text.clusters().len() + cell.aside.len() * 0.8)
  let heading = part.header.first().at(at).text.split().map(word => word.len() * 1.1)
  calc.pow(calc.clamp(calc.max(0, ..letters, ..heading), 9, 70), 0.8) * 1fr
}

#let sheet-part(part) = {
  let header = part.header.first()
  let row(cells, ..look) = cells.zip(header).map(((cell, head)) => table-cell(cell, step: head.step, ..look))
  set text(size: 7.5pt)
  set par(leading: 0.45em)
  block(breakable: part.rows.len() > 15, ruled(
    columns: range(header.len()).map(column-width.with(part)),
    fill: (_, y) => if y == 0 or y > part.rows.len() + part.remainders.len() { wash },
    table.header(..header.map(header-cell.with(two-lines: header.any(x => x.aside != "" or x.numeric and x.step != none)))),
    ..(part.rows + part.remainders).map(row).flatten(),
    ..part.total.map(row.with(total: true)).flatten(),
  ))
}

#let sheet(it) = {
  if it.title != "" { heading(level: 2, it.title) }
  if it.note != "" { block(sticky: it.parts.len() > 0, below: 6pt, small(it.note)) }
  for part in it.parts { sheet-part(part) }
}

#let map-label(picture) = label("map-" + str(maps.position(each => each.file == picture.file)))
#let map-name(picture) = "Map " + str(maps.position(each => each.file == picture.file) + 1)

#let picture(it) = if it.kind == "map" {
  let page = context counter(page).at(map-label(it)).first()
  block(link(map-label(it), text(size: 8pt, fill: accent)[*#map-name(it)*, page #page: #plain(it.title)]))
} else {
  let width = calc.min(150mm, 110mm * it.width / it.height)
  align(center, image(it.file, width: width, alt: it.description))
}

#let no-data(it) = panel(rule, none)[*#it.title.* #text(fill: grey, plain(it.reason))]

#let method(it) = {
  heading(level: 2, it.title)
  if it.note != "" { block(sticky: true, small(it.note)) }
  set text(size: 7pt)
  set par(leading: 0.45em)
  ruled(
    columns: (auto, 34mm, 26mm, 1fr),
    fill: (_, y) => if y == 0 { wash },
    table.header([*No.*], [*Step*], [*Tool*], [*Arguments*]),
    ..it.steps.map(step => (
      [#text(fill: accent, "[" + str(step.number) + "]")#step-label(step.number)],
      breakable(step.id),
      breakable(step.tool),
      text(fill: grey, plain(if step.outcome != "" { step.outcome } else { step.arguments.join(", ", default: "") })),
    )).flatten(),
  )
}

#let setters = (
  Paragraph: paragraph, Bullets: bullets, KeyFigures: key-figures, Sheet: sheet, Picture: picture, NoData: no-data,
  Method: method,
)
