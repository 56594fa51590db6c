package toolbox_test

import (
	"strings"
	"testing"
)

const twoPages = `%PDF-1.4
1 0 obj <<>> stream
/F 10 Tf (first) Tj
endstream endobj
2 0 obj <<>> stream
/F 10 Tf 12 TL (second) Tj (third) '
endstream endobj
trailer <</Root <</Pages <</Kids [<</Contents 1 0 R>> <</Contents 2 0 R>>]>>>>>>
%%EOF`

func TestReadPDF(t *testing.T) {
	k := kitWith(t, files{"scan": twoPages})
	k.want("read_file", args{Path: "scan", Pages: "1"}, "[Page 1 of 2]\nfirst\n")
	k.want("read_file", args{Path: "scan", Pages: "2", Offset: 2, Limit: 1},
		"second\n[Showing lines 2-2. There is more: continue with offset=3.]\n[Keep pages as it is.]")
	k.want("grep", args{Path: "scan", Pattern: "third"}, "scan:6:third\n")
	k.wantError("edit_file", args{Path: "scan", Old: "first", New: "last"}, "only text can be edited")
	if got := k.text("grep", args{Pattern: "third"}); strings.Contains(got, "scan") {
		t.Errorf("a search of the folder gave %q", got)
	}
}

func TestHTMLCanBeReadAndEdited(t *testing.T) {
	const source = "<h1>Menu</h1>\n<!-- -->\n<!-- end -->\n"
	k := kitWith(t, files{"a.html": source, "deep.html": strings.Repeat("<div>", 1000)})
	k.wantParts("read_file", args{Path: "a.html"}, "# Menu\n", "raw=true")
	k.want("read_file", args{Path: "a.html", Raw: true}, source)
	k.want("grep", args{Pattern: "end"}, "a.html:3:<!-- end -->\n")
	k.wantError("read_file", args{Path: "a.html", Offset: 3}, "raw=true")
	k.wantError("read_file", args{Path: "deep.html"}, "raw=true")
}

func TestChangesKeepTheEncoding(t *testing.T) {
	const halfAPair = "\xFF\xFEa\x00\x00\xD8"
	k := kitWith(t, files{"latin": "caf\xE9\r\n", "wide": "\xFF\xFEa\x00\r\x00\n\x00", "broken": halfAPair})
	k.text("edit_file", args{Path: "latin", Old: "café", New: "thé €"})
	k.wantError("edit_file", args{Path: "latin", Old: "thé", New: "茶"}, "Windows-1252, which lacks")
	k.wantFile("latin", "th\xE9 \x80\r\n")
	k.text("write_file", args{Path: "latin", Content: "茶\n"})
	k.wantFile("latin", "茶\r\n")

	k.text("edit_file", args{Path: "wide", Old: "a", New: "é"})
	k.wantFile("wide", "\xFF\xFE\xE9\x00\r\x00\n\x00")
	k.text("write_file", args{Path: "wide", Content: "b\n"})
	k.wantFile("wide", "\xFF\xFEb\x00\r\x00\n\x00")

	k.wantError("edit_file", args{Path: "broken", Old: "a", New: "b"}, "could corrupt")
	k.wantFile("broken", halfAPair)
}
