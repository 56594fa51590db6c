package office

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	maxColumn = 16384 // XFD
	maxCells  = maxText / 4
)

// A workbook holds what the cells of all sheets refer to.
type workbook struct {
	*conversion
	shared   []string
	formats  []format // by style
	from1904 bool
}

type cell struct {
	row, column int
	text        string
}

func (c *conversion) workbook(part string) {
	root, links := c.tree(part), c.links(part)
	epoch := root.find("workbookPr").attr("date1904")
	w := &workbook{conversion: c, from1904: epoch == "1" || epoch == "true", formats: formatsOf(c.tree(links.ofKind("styles")))}
	c.parse(links.ofKind("sharedStrings"), "si", func(n *node) {
		if w.shared = append(w.shared, richText(n)); len(w.shared) > maxCells {
			c.fail(errTooLarge)
		}
	})
	for sheet := range root.all("sheet") {
		c.write("## Sheet: ", sheet.attr("name"))
		if state := sheet.attr("state"); state != "" && state != "visible" {
			c.write(" (hidden)")
		}
		c.write("\n\n")
		w.table(w.cells(links[sheet.attr("id")].target))
		c.write("\n")
	}
}

// richText joins the runs of a string, without its guide to pronunciation.
func richText(n *node) string {
	var text []byte
	for _, child := range n.children {
		switch child.name {
		case "t":
			text = append(text, child.text...)
		case "r":
			text = append(text, child.find("t").text...)
		}
	}
	return strings.ReplaceAll(string(text), "_x000D_", "") // an escaped carriage return
}

// cells returns those that are not empty. A row or a cell without an address
// follows the one before.
func (w *workbook) cells(part string) (cells []cell) {
	row := 0
	w.parse(part, "row", func(r *node) {
		row = max(number(r.attr("r")), row+1)
		column := 0
		for n := range r.all("c") {
			if column = max(columnOf(n.attr("r")), column+1); column > maxColumn {
				w.fail(damaged(errors.New("a cell lies beyond column XFD")))
			}
			if text := w.value(n); text != "" {
				cells = append(cells, cell{row, column, text})
			}
		}
		if len(cells) > maxCells {
			w.fail(errTooLarge)
		}
	})
	return cells
}

func (w *workbook) value(c *node) string {
	value := string(c.find("v").text)
	switch kind, formula := c.attr("t"), c.find("f").text; {
	case kind == "inlineStr":
		return richText(c.find("is"))
	case value == "" && kind != "str" && len(formula) > 0:
		return "=" + string(formula) // never calculated
	case value == "":
	case kind == "s":
		if i := number(value); 0 <= i && i < len(w.shared) {
			return w.shared[i]
		}
		w.fail(damaged(errors.New("a cell's text is missing")))
	case kind == "b" && value == "0":
		return "FALSE"
	case kind == "b":
		return "TRUE"
	case kind == "" || kind == "n":
		style := plain
		if i := number(c.attr("s")); 0 <= i && i < len(w.formats) {
			style = w.formats[i]
		}
		return style.show(value, w.from1904)
	}
	return value
}

// table shows only the rows and columns that hold something, under their own
// numbers and letters, so a cell in the far corner costs no more than another.
func (w *workbook) table(cells []cell) {
	if len(cells) == 0 {
		w.write("(empty)\n")
		return
	}
	places := map[int]int{}
	for _, c := range cells {
		places[c.column] = 0
	}
	texts := []string{"Row"}
	for _, column := range slices.Sorted(maps.Keys(places)) {
		places[column] = len(texts)
		texts = append(texts, lettersOf(column))
	}
	w.row(texts, true)
	for len(cells) > 0 && w.err == nil {
		clear(texts)
		row := cells[0].row
		for texts[0] = strconv.Itoa(row); len(cells) > 0 && cells[0].row == row; cells = cells[1:] {
			texts[places[cells[0].column]] = cells[0].text
		}
		w.row(texts, false)
	}
}

// columnOf reads an address such as "AB12". A is 1.
func columnOf(address string) (column int) {
	for _, r := range address {
		if r < 'A' || r > 'Z' || column > maxColumn {
			break
		}
		column = column*26 + int(r-'A') + 1
	}
	return column
}

func lettersOf(column int) (letters string) {
	for ; column > 0; column = (column - 1) / 26 {
		letters = string(rune('A'+(column-1)%26)) + letters
	}
	return letters
}
