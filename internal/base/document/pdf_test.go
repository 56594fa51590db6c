package document_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/document/pdf"
	"github.com/steward/steward/internal/base/testkit"
)

var pdfCases = map[string]struct{ file, want string }{
	"kerning":          {onePage(drawing("[(W) 80 (a) -40 (ter) -250 (falls)] TJ")), "Water falls"},
	"placed words":     {onePage(drawing("(one) Tj 22 0 Td (tw) Tj 12 0 Td (o) Tj 90 0 Td (far) Tj")), "one two\tfar"},
	"justified":        {onePage(drawing("4 Tw (a b) Tj -3 Tw ( c) Tj")), "a b c"},
	"spaced by Tc":     {onePage(drawing("(on) Tj 3 Tc (et) Tj 0 Tc [300 (wo)] TJ")), "one two"},
	"escapes":          {onePage(drawing(`(\(a\) (b) \101\` + "\n" + `) Tj <42 4> Tj`)), "(a) (b) AB@"},
	"paragraphs":       {onePage(drawing("12 TL (a) Tj (b) ' T* (c) '")), "a\nb\n\nc"},
	"bottom first":     {onePage(drawing("(last) Tj 12 12 Td (b) Tj -12 0 Td (a) Tj")), "a b\nlast"},
	"columns":          {onePage(drawing("(a) Tj 0 -12 Td (b) Tj 200 12 Td (c) Tj 0 -12 Td (d) Tj")), "a\nb\nc\nd"},
	"turned":           {onePage(drawing("0 1 -1 0 0 0 Tm (a b) Tj 0 -12 Td (c) Tj")), "a b\nc"},
	"form":             {onePage(stream("", "/X Do"), drawing("(inner) Tj")), "inner"},
	"inline picture":   {onePage(drawing("BI /W 1 ID (EI \xFF( EI (after) Tj")), "after"},
	"filters":          {onePage(stream("/Filter [/FlateDecode /ASCIIHexDecode]", deflated("2F46 2039 205466 286129 546A>"))), "a"},
	"later revision":   {onePage(drawing("(old) Tj")) + "3 0 obj " + drawing("(new) Tj") + " endobj %%EOF", "new"},
	"wrong length":     {onePage("<</Length 3>> stream\n/F 9 Tf (a) Tj\nendstream"), "a"},
	"scan":             {onePage(stream("", "/X Do"), stream("/Subtype /Image /Filter /DCTDecode", "\xFF")), "[This page has no text. If it is a scan, it needs OCR, or to be saved as an image.]"},
	"names of glyphs":  {onePage(drawing(`/G 10 Tf (\1\2\3\4\5\6) Tj`), "<</Encoding <</Differences [1 /f_f_i /Eacute /uniFB02 /Euro /two.sc /equal]>>>>"), "ffiÉfl€2="},
	"national charset": {onePage(drawing("/G 10 Tf <93FA967B> Tj"), "<</Subtype /Type0 /Encoding /90ms-RKSJ-H>>"), "日本"},
	"composite font": {onePage(drawing("/G 10 Tf <000100020003> Tj 15 0 Td <0004> Tj"),
		"<</Subtype /Type0 /ToUnicode 5 0 R /DescendantFonts [<</W [1 [400] 2 3 400]>>]>>",
		stream("", "beginbfchar <0001> <00660069> endbfchar beginbfrange <0002> <0003> <0061> <0004> <0004> [<D83DDE00>] endbfrange")), "fiab 😀"},
	"packed objects": {pdfOf("<</Kids [9 0 R]>>", drawing("(a) Tj"), stream("/Type /ObjStm /N 1 /First 4", "9 0 <</Contents 2 0 R>>")), "a"},
	"filled form": {pdfOf("<</Contents 2 0 R /Annots [<</Subtype /Widget /Rect [40 0 90 9] /AP <</N 3 0 R>>>>]>>", drawing("(Name:) Tj 0 -12 Td (City:) Tj"), drawing("(Ada) Tj")),
		"Name: Ada\nCity:"},
}

func TestPDF(t *testing.T) {
	for name, c := range pdfCases {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, textOf(t, c.file), "[Page 1 of 1]\n"+c.want+"\n") })
	}
}

func TestPages(t *testing.T) {
	file := pdfOf("<</Kids [<</Contents 2 0 R>> <</Contents 3 0 R>> <</Contents 4 0 R>>]>>", drawing("(a) Tj"), drawing("(b) Tj"), drawing("(c) Tj"))
	for pages, want := range map[string]string{
		"2": "[Page 2 of 3]\nb\n", "2-9": "[Page 2 of 3]\nb\n\n[Page 3 of 3]\nc\n", "3-, 1": "[Page 1 of 3]\na\n\n[Page 3 of 3]\nc\n",
	} {
		testkit.Equal(t, testkit.Must(read(t.Context(), file, document.Options{Pages: pages})), want)
	}
	for pages, want := range map[string]string{"4-": "the last page is 3", "0": "first page is 1", "3-2": "must be like", "x": "must be like"} {
		_, err := read(t.Context(), file, document.Options{Pages: pages})
		testkit.Fails(t, err, want)
	}
	_, err := read(t.Context(), "text", document.Options{Pages: "1"})
	testkit.Fails(t, err, "only a PDF")
}

func TestBadPDF(t *testing.T) {
	good := onePage(drawing("(a) Tj"))
	refused(t, map[string]string{
		"its end is missing":     good[:len(good)/2],
		"a page is missing":      pdfOf("<</Kids [7 0 R]>>"),
		"has a cycle":            pdfOf("<</Kids [2 0 R]>>", "<</Kids [1 0 R]>>"),
		"nested too deeply":      pdfOf(strings.Repeat("[", 1<<20)),
		"contains itself":        onePage(stream("", "/X Do"), stream("", "/X Do /X Do")),
		"encrypted":              good + "trailer <</Encrypt <</Filter /Standard /R 3 /U (0123456789abcdef)>>>> %%EOF",
		"damaged (object 3":      onePage(stream("/Filter /FlateDecode", "\xFF\xFF\xFF\xFF")),
		"rare way":               onePage(stream("/Filter /BrotliDecode", "x")),
		"too large#stream":       onePage(stream("/Filter [/FlateDecode /FlateDecode]", deflated(deflated(strings.Repeat(" ", 33<<20))))),
		"too large#saved states": onePage(stream("", strings.Repeat("q ", 1<<17))),
		"too large#font": onePage(drawing("/G 1 Tf"),
			"<</Subtype /Type0 /DescendantFonts [<</W ["+strings.Repeat("0 4000000000 1 ", 200)+"]>>]>>"),
	})
}

func TestCancelling(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, file := range []string{onePage(drawing("(a) Tj")), docxOf(""), xlsxOf(""), "<html>a"} {
		if _, err := read(ctx, file, document.Options{}); !errors.Is(err, context.Canceled) {
			t.Errorf("%.10q: got %v", file, err)
		}
	}
}

// FuzzPDF goes round document.Open, which would hide a panic.
func FuzzPDF(f *testing.F) {
	for _, c := range pdfCases {
		f.Add([]byte(c.file))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := pdf.Open(t.Context(), data)
		for page := 1; err == nil && page <= file.Pages(); page++ {
			_, err = file.Text(page)
		}
	})
}
