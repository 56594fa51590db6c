//go:build integration

package document_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// A workshop is a folder in which real programs make files.
type workshop struct {
	*testing.T
	dir string
}

func (w workshop) run(program string, args ...string) {
	w.Helper()
	cmd := exec.CommandContext(w.Context(), program, args...)
	cmd.Dir = w.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		w.Fatalf("%s: %v (.ci/install provides it)\n%s", program, err, out)
	}
}

func (w workshop) convert(name, format string) {
	w.Helper()
	w.run("soffice", "-env:UserInstallation=file://"+w.dir+"/profile", "--headless", "--convert-to", format, name)
}

func (w workshop) ghostscript(in, out string, args ...string) {
	w.Helper()
	w.run("gs", append(append([]string{"-q", "-sDEVICE=pdfwrite", "-o", out}, args...), in)...)
}

func (w workshop) file(name string) string { return testkit.ReadFile(w, filepath.Join(w.dir, name)) }

func (w workshop) want(name string, parts ...string) {
	w.Helper()
	text := strings.Join(strings.Fields(textOf(w.T, w.file(name))), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%s: no %q in %q", name, part, text)
		}
	}
}

const (
	prose = "The efficient office staff finally offered AVAILABLE Waffles To Yvonne, whose café in Köln flourished. "

	namespaces = ` xmlns:office="urn:oasis:names:tc:opendocument:xmlns:office:1.0" xmlns:text="urn:oasis:names:tc:opendocument:xmlns:text:1.0"
 xmlns:style="urn:oasis:names:tc:opendocument:xmlns:style:1.0" xmlns:table="urn:oasis:names:tc:opendocument:xmlns:table:1.0"
 xmlns:fo="urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0" xmlns:dc="http://purl.org/dc/elements/1.1/" office:version="1.3"`
)

var report = `<?xml version="1.0" encoding="UTF-8"?>
<office:document` + namespaces + ` office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles><style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph" style:default-outline-level="1"/></office:styles>
<office:automatic-styles>
<style:style style:name="J" style:family="paragraph"><style:paragraph-properties fo:text-align="justify"/>
<style:text-properties fo:font-family="DejaVu Serif" style:letter-kerning="true"/></style:style>
<style:style style:name="B" style:family="paragraph"><style:paragraph-properties fo:break-before="page"/></style:style>
<style:style style:name="S" style:family="section"><style:section-properties><style:columns fo:column-count="2" fo:column-gap="1cm"/></style:section-properties></style:style>
<text:list-style style:name="L"><text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/></text:list-style>
</office:automatic-styles><office:body><office:text>
<text:tracked-changes text:track-changes="false"><text:changed-region text:id="c"><text:deletion>
<office:change-info><dc:creator>A</dc:creator><dc:date>2024-01-01T00:00:00</dc:date></office:change-info><text:p>not </text:p>
</text:deletion></text:changed-region></text:tracked-changes>
<text:h text:style-name="Heading_20_1" text:outline-level="1">Report</text:h>
<text:section text:name="s" text:style-name="S"><text:p text:style-name="J">` + strings.Repeat(prose, 6) + `</text:p></text:section>
<text:p text:style-name="B">We do <text:change text:change-id="c"/>agree.<text:note text:note-class="footnote"><text:note-body><text:p>Mostly so.</text:p></text:note-body></text:note></text:p>
<text:list text:style-name="L"><text:list-item><text:p>Flour</text:p></text:list-item><text:list-item><text:p>Сахар</text:p></text:list-item></text:list>
<table:table><table:table-column table:number-columns-repeated="2"/>
<table:table-row><table:table-cell><text:p>Item</text:p></table:table-cell><table:table-cell><text:p>Price</text:p></table:table-cell></table:table-row>
<table:table-row><table:table-cell><text:p>Tea</text:p></table:table-cell><table:table-cell><text:p>3 €</text:p></table:table-cell></table:table-row>
</table:table></office:text></office:body></office:document>`

func TestRealDocuments(t *testing.T) {
	w := workshop{t, t.TempDir()}
	testkit.WriteFile(t, filepath.Join(w.dir, "report.fodt"), report)
	w.convert("report.fodt", "docx")
	w.want("report.docx", "# Report "+prose, "We do agree.[^", "1. Flour 2. Сахар", "| Item | Price | |---|---| | Tea | 3 € |", "]: Mostly so.")

	w.convert("report.fodt", "pdf")
	w.ghostscript("report.pdf", "rewritten.pdf")
	w.ghostscript("report.pdf", "rc4-40.pdf", "-sOwnerPassword=owner")
	w.ghostscript("report.pdf", "rc4-128.pdf", "-sOwnerPassword=owner", "-dEncryptionR=3", "-dKeyLength=128")
	w.run("qpdf", "--linearize", "--object-streams=generate", "--encrypt", "", "owner", "128", "--use-aes=y", "--", "report.pdf", "aes-128.pdf")
	w.run("qpdf", "--object-streams=generate", "--encrypt", "", "owner", "256", "--", "report.pdf", "aes-256.pdf")
	for _, name := range []string{"rewritten.pdf", "rc4-40.pdf", "rc4-128.pdf"} {
		// Ghostscript 10.00 garbles the meaning of the ligatures that it copies.
		w.want(name, "es To Yvonne, whose café in Köln", "ered AVAILABLE Wa", "Сахар Item Price Tea 3 €")
	}
	for _, name := range []string{"report.pdf", "aes-128.pdf", "aes-256.pdf"} {
		w.want(name, "[Page 1 of 2] Report "+strings.Repeat(prose, 6)+"[Page 2 of 2] We do", "Сахар Item Price Tea 3 €", "Mostly so.")
	}

	w.ghostscript("report.pdf", "scan.pdf", "-sDEVICE=pdfimage8", "-r50")
	w.want("scan.pdf", "[Page 2 of 2] [This page has no text.")

	w.ghostscript("report.pdf", "locked.pdf", "-sOwnerPassword=owner", "-sUserPassword=user")
	w.run("qpdf", "--encrypt", "user", "owner", "256", "--", "report.pdf", "locked-aes.pdf")
	w.convert("report.fodt", "doc")
	refused(t, map[string]string{"encrypted#RC4": w.file("locked.pdf"), "encrypted#AES": w.file("locked-aes.pdf"), "old Office file": w.file("report.doc")})
}

// Each word is placed by itself, with no spaces, in fonts that come without widths.
func TestRealPostScript(t *testing.T) {
	w := workshop{t, t.TempDir()}
	const line = "Will minimal WOMEN still accept little illustrations, commonwealth programming or 1984 (twice)?"
	program := "%!PS\n/w { show 2.8 0 rmoveto } def\n"
	for i, font := range []string{"Helvetica", "Times-Roman", "Times-Bold", "Courier", "Palatino-Roman"} {
		program += "/" + font + " 10 selectfont 20 " + string(rune('7'-i)) + "00 moveto (" + strings.ReplaceAll(line, " ", ") w (") + ") w\n"
	}
	testkit.WriteFile(t, filepath.Join(w.dir, "words.ps"), program+"showpage\n")
	w.ghostscript("words.ps", "words.pdf")
	w.want("words.pdf", "[Page 1 of 1]"+strings.Repeat(" "+line, 5))
}

func TestRealWorkbook(t *testing.T) {
	w := workshop{t, t.TempDir()}
	testkit.WriteFile(t, filepath.Join(w.dir, "costs.csv"), "Day,Hours,Pay,Note\n2024-02-29,7.5,=B2*20,\n,,,late\n")
	w.convert("costs.csv", "xlsx")
	w.want("costs.xlsx", "## Sheet: costs", "| 1 | Day | Hours | Pay | Note | | 2 | 2024-02-29 | 7.5 | 150 | | | 3 | | | | late |")
}
