package document_test

import (
	"archive/zip"
	"bytes"
	"compress/zlib"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/testkit"
)

// read returns a file's text, followed by any note in brackets.
func read(ctx context.Context, file string, o document.Options) (string, error) {
	doc, err := document.Open(ctx, strings.NewReader(file), o)
	if err != nil {
		return "", err
	}
	var text []byte
	if doc.Text != nil {
		text, err = io.ReadAll(doc.Text)
	}
	if note := doc.Note(); note != "" {
		text = fmt.Appendf(text, "[%s]", note)
	}
	return string(text), err
}

func textOf(t *testing.T, file string) string {
	t.Helper()
	text, err := read(t.Context(), file, document.Options{})
	testkit.Check(t, err)
	return text
}

// refused checks that each file gives an error with its key in it. What follows
// a "#" in the key only names the case.
func refused(t *testing.T, files map[string]string) {
	t.Helper()
	for key, file := range files {
		t.Run(key, func(t *testing.T) {
			want, _, _ := strings.Cut(key, "#")
			_, err := read(t.Context(), file, document.Options{})
			testkit.Fails(t, err, want)
		})
	}
}

// pdfOf numbers the objects from 1. The first is the root of the page tree.
func pdfOf(objects ...string) string {
	file := "%PDF-1.7\n"
	for i, object := range objects {
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file + "trailer <</Root <</Pages 1 0 R>>>>\n%%EOF\n"
}

func stream(entries, data string) string {
	return fmt.Sprintf("<<%s /Length %d>>\nstream\n%s\nendstream", entries, len(data), data)
}

// onePage has the content as object 3, which may draw object 4 as /X, and use
// it as the font /G. The font /F is Courier: at size 10, six points a letter.
func onePage(content string, more ...string) string {
	return pdfOf(append([]string{
		"<</Kids [2 0 R] /Resources <</XObject <</X 4 0 R>> /Font <</G 4 0 R /F <</BaseFont /Courier>>>>>>>>",
		"<</Contents 3 0 R>>", content,
	}, more...)...)
}

func drawing(text string) string { return stream("", "BT /F 10 Tf "+text+" ET") }

func deflated(data string) string {
	var out bytes.Buffer
	w := testkit.Must(zlib.NewWriterLevel(&out, zlib.BestSpeed))
	testkit.Must(io.WriteString(w, data))
	w.Close()
	return out.String()
}

// zipOf takes names and contents in turn.
func zipOf(parts ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for ; len(parts) > 0; parts = parts[2:] {
		testkit.Must(io.WriteString(testkit.Must(w.CreateHeader(&zip.FileHeader{Name: parts[0]})), parts[1]))
	}
	w.Close()
	return out.String()
}

// linksTo links to parts that are named after their kind.
func linksTo(kinds ...string) string {
	text := "<Relationships>"
	for _, kind := range kinds {
		text += fmt.Sprintf(`<Relationship Id="%s" Type="x/%[1]s" Target="%[1]s.xml"/>`, kind)
	}
	return text + "</Relationships>"
}

func officeOf(main string, parts ...string) string {
	return zipOf(append(parts, "_rels/.rels", `<Relationships><Relationship Type="x/officeDocument" Target="/`+main+`"/></Relationships>`)...)
}

func docxOf(body string) string {
	return officeOf("word/document.xml",
		"word/document.xml", "<w:document><w:body>"+body+"</w:body></w:document>",
		"word/_rels/document.xml.rels", linksTo("styles", "numbering", "footnotes"),
		"word/styles.xml", `<styles><style styleId="Kop2"><name val="heading 2"/></style>
			<style styleId="Mine"><basedOn val="Kop2"/></style><style styleId="Loop"><basedOn val="Loop"/></style></styles>`,
		"word/numbering.xml", `<numbering><abstractNum abstractNumId="0"><lvl ilvl="0"><numFmt val="decimal"/></lvl>
			<lvl ilvl="1"><numFmt val="bullet"/></lvl></abstractNum><num numId="1"><abstractNumId val="0"/></num></numbering>`,
		"word/footnotes.xml", `<footnotes><footnote id="0" type="separator"><p><t>rule</t></p></footnote><footnote id="2"><p><t>Aside.</t></p></footnote></footnotes>`)
}

func xlsxOf(rows string) string {
	return officeOf("xl/workbook.xml",
		"xl/workbook.xml", `<workbook><sheets><sheet name="Costs" r:id="one"/><sheet name="Spare" state="hidden" r:id="two"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels", linksTo("one", "two", "styles", "sharedStrings"),
		"xl/one.xml", "<worksheet><sheetData>"+rows+"</sheetData></worksheet>", "xl/two.xml", "<worksheet/>",
		"xl/sharedStrings.xml", "<sst><si><r><t>a|</t></r><r><t>b</t></r><rPh><t>sound</t></rPh></si></sst>",
		"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode="[Red]0 &quot;days&quot;"/><numFmt numFmtId="165" formatCode="[h]:mm"/></numFmts>
			<cellXfs><xf/><xf numFmtId="14"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="9"/><xf numFmtId="20"/></cellXfs></styleSheet>`)
}
