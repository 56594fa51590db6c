package document_test

import (
	"archive/zip"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/document/office"
	"github.com/steward/steward/internal/base/testkit"
)

const sampleBody = `<p><pPr><pStyle val="Mine"/><tabs><tab/></tabs></pPr><r><t>Plan</t></r></p>
<p><pPr><pStyle val="Loop"/></pPr><r><t>We </t></r><del><r><delText>never </delText></r></del><moveFrom><r><t>once </t></r></moveFrom>
<ins><r><t>agree.</t></r></ins><r><instrText>PAGE</instrText><footnoteReference id="2"/></r></p>
<p><pPr><numPr><numId val="1"/></numPr></pPr><t>one</t></p>
<p><pPr><numPr><ilvl val="1"/><numId val="1"/></numPr></pPr><t>under</t></p>
<sdt><p><pPr><numPr><numId val="1"/></numPr></pPr><t>two</t></p></sdt>
<tbl><tr><tc><tcPr><gridSpan val="2"/></tcPr><p><t>wide</t></p></tc></tr>
<tr><trPr><del/></trPr><tc><p><t>gone</t></p></tc></tr>
<tr><tc><p><t>a</t></p><p><t>b</t></p></tc><tc><p><t>c</t></p></tc></tr></tbl>`

const sampleRows = `<row r="1"><c r="A1" t="s"><v>0</v></c><c r="C1" t="inlineStr"><is><t>inline</t></is></c></row>
<row><c s="1"><v>45351</v></c><c s="1"><v>45351.75</v></c><c s="2"><f>0.1+0.2</f><v>0.30000000000000004</v></c></row>
<row><c s="3"><v>1.5</v></c><c s="4"><v>0.07</v></c><c s="5"><v>0.5</v></c></row>
<row r="9"><c t="b"><v>1</v></c><c t="e"><v>#N/A</v></c><c><f>A1</f></c></row>
<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>`

func TestDocx(t *testing.T) {
	testkit.Equal(t, textOf(t, docxOf(sampleBody)), `## Plan

We agree.[^2]

1. one
    - under
2. two

| wide |  |
|---|---|
| a<br>b | c |

[^2]: Aside.`)
}

func TestXlsx(t *testing.T) {
	testkit.Equal(t, textOf(t, xlsxOf(sampleRows)), `## Sheet: Costs

| Row | A | B | C | XFD |
|---|---|---|---|---|
| 1 | a\|b |  | inline |  |
| 2 | 2024-02-29 | 2024-02-29 18:00:00 | 0.3 |  |
| 3 | 36:00:00 | 7% | 12:00:00 |  |
| 9 | TRUE | #N/A | =A1 |  |
| 1048576 |  |  |  | 1 |

## Sheet: Spare (hidden)

(empty)`)
}

// claiming returns an archive whose first part claims to have a size.
func claiming(size uint64) string {
	var out strings.Builder
	w := zip.NewWriter(&out)
	testkit.Must(testkit.Must(w.CreateRaw(&zip.FileHeader{Name: "_rels/.rels", CompressedSize64: 8, UncompressedSize64: size})).Write([]byte("<a>b</a>")))
	w.Close()
	return out.String()
}

func TestBadOffice(t *testing.T) {
	var diagonal strings.Builder
	for i := range 16384 {
		fmt.Fprintf(&diagonal, `<row><c r="%c%c%c"><v>1</v></c></row>`, 'A'+i/676%20, 'A'+i/26%26, 'A'+i%26)
	}
	good := docxOf(sampleBody)
	refused(t, map[string]string{
		"damaged#truncated":  good[:len(good)/2],
		"damaged#unclosed":   docxOf("<p>"),
		"damaged#false size": claiming(2),
		"nested too deeply":  docxOf(strings.Repeat("<tbl>", 100_000)),
		"part is missing":    officeOf("word/document.xml"),
		"beyond column XFD":  xlsxOf(`<row><c r="ZZZZZZZZZZZZZZZZZZ1"/></row>`),
		"text is missing":    xlsxOf(`<row><c t="s"><v>-1</v></c></row>`),
		"too large#bomb":     claiming(1 << 40),
		"too large#one text": docxOf(strings.Repeat(" ", 5<<20)),
		"too large#diagonal": xlsxOf(diagonal.String()),
		"export it as PDF":   officeOf("ppt/presentation.xml"),
		"OpenDocument":       zipOf("content.xml", ""),
		"ZIP archive":        zipOf("a.txt", "a"),
		"old Office file":    "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1\x00",
	})
}

// FuzzOffice changes the XML and not the archive, whose checksums would stop it.
// Each input replaces one part of a sample: its text, its styles, its links and so on.
func FuzzOffice(f *testing.F) {
	type place struct {
		parts []string // as zipOf takes them
		at    int
	}
	var places []place
	for _, file := range []string{docxOf(sampleBody), xlsxOf(sampleRows)} {
		archive := testkit.Must(zip.NewReader(strings.NewReader(file), int64(len(file))))
		var parts []string
		for _, part := range archive.File {
			parts = append(parts, part.Name, string(testkit.Must(fs.ReadFile(archive, part.Name))))
		}
		for at := 1; at < len(parts); at += 2 {
			f.Add(uint8(len(places)), parts[at])
			places = append(places, place{parts, at})
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, xml string) {
		p := places[int(which)%len(places)]
		parts := slices.Clone(p.parts)
		parts[p.at] = xml
		if text, err := office.Markdown(t.Context(), []byte(zipOf(parts...))); err == nil && !utf8.ValidString(text) {
			t.Errorf("got %q", text)
		}
	})
}
