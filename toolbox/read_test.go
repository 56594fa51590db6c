package toolbox_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/steward/steward/toolbox"
)

func TestRead(t *testing.T) {
	k := kitWith(t, files{
		"abc": "a\nb\nc", "empty": "", "bom": "\uFEFFa\r\n", "latin1": "caf\xE9", "text.png": "words",
		"binary": "a\x00b", "utf16": "\xFF\xFEa\x00", "pdf": "%PDF-1.7\n", "dir/": "",
	})
	k.want("read_file", args{Path: "abc"}, "a\nb\nc")
	k.want("read_file", args{Path: "abc", Offset: 2, Limit: 2}, "b\nc")
	k.want("read_file", args{Path: "abc", Offset: 2, Limit: 1}, "b\n[Showing lines 2-2. There is more: continue with offset=3.]")
	k.want("read_file", args{Path: "empty"}, "[The file is empty.]")
	k.want("read_file", args{Path: "bom"}, "a\r\n")
	k.want("read_file", args{Path: "latin1"}, "café\n[Not UTF-8; Windows-1252 was assumed.]")
	k.want("read_file", args{Path: "text.png"}, "words")

	k.wantError("read_file", args{Path: "abc", Offset: 4}, "the last line is 3")
	k.wantError("read_file", args{Path: "abc", Offset: -1}, "negative")
	k.wantError("read_file", args{Path: "abc/d"}, "abc is a file")
	k.wantError("read_file", args{Path: "binary"}, "binary: this is a binary file")
	k.want("read_file", args{Path: "utf16"}, "a\n[Decoded from UTF-16LE.]")
	k.wantError("read_file", args{Path: "pdf"}, "PDF")
	k.wantError("read_file", args{Path: "dir"}, "list_directory")
	k.wantError("read_file", args{Path: "dir/../no/such"}, "dir/../no/such: file does not exist; look for it")
	if _, err := k.run(t.Context(), "read_file", args{Path: "absent"}); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want fs.ErrNotExist", err)
	}
}

func numbered(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "línea %d\n", i+1)
	}
	return text.String()
}

func TestFollowingTheNoticesReadsEverything(t *testing.T) {
	want := numbered(500)
	dir := tree(t, files{"a": want})
	for _, c := range []toolbox.Config{{Dir: dir, MaxOutputBytes: 512}, {Dir: dir, MaxReadBytes: 100}} {
		k := newKit(t, c)
		var got strings.Builder
		for offset, more := 1, true; more; {
			var text, notice string
			text, notice, more = strings.Cut(k.text("read_file", args{Path: "a", Offset: offset}), "[")
			got.WriteString(text)
			if _, next, ok := strings.Cut(notice, "offset="); ok {
				_, err := fmt.Sscanf(next, "%d", &offset)
				check(t, err)
			}
			if len(text) > 512 {
				t.Fatalf("a page has %d bytes", len(text))
			}
		}
		if got.String() != want {
			t.Errorf("the pages add up to %q", got.String())
		}
	}
}

func TestReadFarBeyondMaxReadBytes(t *testing.T) {
	k := kitWith(t, files{"log": numbered(300_000), "wide": strings.Repeat("é\xFF", 1<<20) + "\nnext\n"})
	k.want("read_file", args{Path: "log", Offset: 299_999}, "línea 299999\nlínea 300000\n")
	k.wantParts("read_file", args{Path: "wide"}, "é\uFFFDé", "Line 1 is too long", "offset=2")
	k.want("read_file", args{Path: "wide", Offset: 2}, "next\n")
}

func TestReadImages(t *testing.T) {
	encode := func(width int, write func(io.Writer, image.Image) error) string {
		var out bytes.Buffer
		check(t, write(&out, image.NewGray(image.Rect(0, 0, width, 1))))
		return out.String()
	}
	webp, err := base64.StdEncoding.DecodeString("UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==")
	check(t, err)
	images := files{
		"png":  encode(1, png.Encode),
		"jpeg": encode(1, func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) }),
		"gif":  encode(1, func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }),
		"webp": string(webp),
	}
	k := kitWith(t, images)
	for name, data := range images {
		got, err := k.run(t.Context(), "read_file", args{Path: name})
		if err != nil || len(got.Images) != 1 || got.Images[0].MediaType != "image/"+name || string(got.Images[0].Data) != data {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}

	padded := func(size int) string { return images["png"] + strings.Repeat("\x00", size-len(images["png"])) }
	k = kitWith(t, files{
		"widest": encode(8000, png.Encode), "wide": encode(8001, png.Encode),
		"heaviest": padded(3_750_000), "heavy": padded(3_750_001), "cut": images["png"][:12],
	})
	k.want("read_file", args{Path: "widest"}, "[image/png, 8000x1 pixels]")
	k.want("read_file", args{Path: "heaviest"}, "[image/png, 1x1 pixels]")
	k.want("read_file", args{Path: "wide"}, "[image/png, 8001x1 pixels, shown as a JPEG of 8000x1]")
	k.want("read_file", args{Path: "heavy"}, "[image/png, 1x1 pixels, shown as a JPEG of 1x1]")
	k.wantError("read_file", args{Path: "cut"}, "damaged")
}
