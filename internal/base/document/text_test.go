package document_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/testkit"
)

func encoded(label, text string) string {
	return testkit.Must(testkit.Must(htmlindex.Get(label)).NewEncoder().String(text))
}

func TestEncodings(t *testing.T) {
	const japanese = "これは会議の記録です。来週の月曜日に、新しい予算について話し合います。\n"
	for _, c := range []struct{ label, text, note string }{
		{"utf-8", "naïve 日本", ""},
		{"utf-16le", "\uFEFF日本", "[Decoded from UTF-16LE.]"},
		{"utf-16le", "no mark, café\r\n", "[Decoded from UTF-16LE.]"},
		{"utf-16be", "Привет, мир\n", "[Decoded from UTF-16BE.]"},
		{"windows-1252", "“Größe” – 5 €", "[Not UTF-8; Windows-1252 was assumed.]"},
		{"windows-1252", strings.Repeat("id,name\n", 5000) + "é", "[Not UTF-8; Windows-1252 was assumed.]"},
		{"shift_jis", japanese, "[Not UTF-8; shift_jis was assumed.]"},
		{"euc-jp", japanese, "[Not UTF-8; euc-jp was assumed.]"},
		{"gbk", "这是我们的会议记录。下个星期一，大家在一起讨论新的预算和工作。\n", "[Not UTF-8; gb18030 was assumed.]"},
		{"windows-1251", "Это протокол встречи. На следующей неделе мы поговорим о новом бюджете.\n", "[Not UTF-8; Windows-1251 was assumed.]"},
	} {
		file := encoded(c.label, c.text)
		testkit.Equal(t, textOf(t, file), strings.TrimPrefix(c.text, "\uFEFF")+c.note)
		testkit.Equal(t, document.EncodingOf([]byte(file)).Decode([]byte(file)), c.text)
	}
	refused(t, map[string]string{"binary#program": "\x7FELF\x02\x01\x01\x00\x00\x00", "binary#numbers": "\x01\x00\x02\x00", "PNG or JPEG": "II*\x00\x08"})
}

func TestHTML(t *testing.T) {
	const page = "<!-- saved -->\n<!DOCTYPE html><script>x()</script><h1>Menu</h1><a href=/tea>Tea</a>"
	for _, c := range []struct {
		file string
		o    document.Options
		want string
	}{
		{page, document.Options{URL: "https://a.test/b"}, "# Menu\n\n[Tea](https://a.test/tea)"},
		{page, document.Options{Raw: true}, page},
		{page, document.Options{ContentType: "text/plain"}, page},
		{"<p><b>a</b>", document.Options{Name: "README.md"}, "<p><b>a</b>"},
		{"<p><b>a</b>", document.Options{Name: "part.HTML"}, "**a**"},
		{"<html><meta charset='koi8-r'>" + encoded("koi8-r", "да"), document.Options{}, "да[Decoded from koi8-r.]"},
		{encoded("utf-16be", "\uFEFF<html><i>é</i>"), document.Options{}, "*é*[Decoded from UTF-16BE.]"},
		{"<html><table><tr><th>a<th>b<tr><td colspan=2>long</table>", document.Options{}, "| a | b |\n|---|---|\n| long |  |"},
	} {
		testkit.Equal(t, testkit.Must(read(t.Context(), c.file, c.o)), c.want)
	}

	var unclosed strings.Builder
	for i := range 400 {
		fmt.Fprintf(&unclosed, "<b id=%d>", i)
	}
	refused(t, map[string]string{
		"complex#deep":     "<html>" + strings.Repeat("<div>", 100_000),
		"complex#span":     "<html><table><tr><td colspan=999999999 rowspan=999999999>a</table>",
		"complex#ragged":   "<html><table><tr>" + strings.Repeat("<td>", 20_000) + strings.Repeat("<tr>", 20_000),
		"complex#reopened": "<html><p>" + unclosed.String() + strings.Repeat("<p>a", 100_000),
		"complex#quoted":   "<html>" + strings.Repeat("<blockquote>", 400) + strings.Repeat("a<br>", 100_000),
		"complex#comments": "<html>" + strings.Repeat("a<!---->", 200_000),
		"complex#brackets": "<html>" + strings.Repeat("[a", 200_000),
		"complex#long":     "<html>" + strings.Repeat("a", 9<<20),
	})
}

func FuzzText(f *testing.F) {
	for _, seed := range []string{"caf\xE9", "\xFF\xFEa\x00", "a\x00b\x00", "<html><table><tr><td rowspan=2><b>a", "<a\xCF\xCF\xCF\xCF\xCF\xCF\xCF\xCF00a>", "charset=gbk \xB0\xA1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		if !document.IsText([]byte(file)) {
			return
		}
		// What an edit works on must be what was shown.
		want := strings.TrimPrefix(document.EncodingOf([]byte(file)).Decode([]byte(file)), "\uFEFF")
		if got := testkit.Must(read(t.Context(), file, document.Options{Raw: true})); !strings.Contains(got, want) {
			t.Errorf("read %q, but would edit %q", got, want)
		}
		_, _ = read(t.Context(), file, document.Options{})
	})
}
