package mcp_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/steward/steward"
)

func b64(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

func TestResults(t *testing.T) {
	content := func(blocks string) string { return `{"content":[` + blocks + `]}` }
	image := func(mediaType, data string) string {
		return content(`{"type":"image","mimeType":"` + mediaType + `","data":"` + data + `"}`)
	}
	resource := func(members string) string {
		return content(`{"type":"resource","resource":{"uri":"r:1",` + members + `}}`)
	}
	picture := []steward.Image{{MediaType: "image/png", Data: []byte(png)}}

	for name, tt := range map[string]struct {
		result  string
		text    string
		images  []steward.Image
		isError bool
	}{
		"texts":             {result: content(`{"type":"text","text":"a"},{"type":"text","text":""},{"type":"text","text":"b"}`), text: "a\nb"},
		"nothing":           {result: `{"content":null,"structuredContent":null}`},
		"error":             {result: `{"isError":true,"content":[{"type":"text","text":"no such day"}]}`, text: "no such day", isError: true},
		"structure":         {result: `{"structuredContent":{"id":9007199254740993}}`, text: `{"id":9007199254740993}`},
		"text or structure": {result: `{"content":[{"type":"text","text":"one"}],"structuredContent":{"n":1}}`, text: "one"},
		"link and structure": {
			result: `{"content":[{"type":"resource_link","uri":"r:1","name":"plan"}],"structuredContent":[1]}`,
			text:   "[a link to the resource r:1, plan]\n[1]",
		},
		"image":          {result: image("image/png", b64(png)), images: picture},
		"mislabelled":    {result: image("image/jpg", b64(png)), images: picture},
		"data URL":       {result: image("", "data:image/png;base64,"+b64(png)), images: picture},
		"SVG":            {result: image("image/svg+xml", b64("<svg/>")), text: "[left out: an image, image/svg+xml, 6 bytes, in a format that cannot be shown]"},
		"oversized":      {result: image("image/png", b64(png+strings.Repeat(".", 5<<20))), text: "[left out: an image, image/png, 5242891 bytes, over the limit of 3.75 MB]"},
		"bad base64":     {result: image("image/png", "%%"), text: "[left out: an image, image/png, not valid base64]"},
		"audio":          {result: content(`{"type":"audio","mimeType":"audio/wav","data":"AAAA"}`), text: "[left out: audio, audio/wav, 3 bytes, in a format that cannot be shown]"},
		"resource":       {result: resource(`"text":"hello"`), text: "[the resource r:1]\nhello"},
		"text as a blob": {result: resource(`"blob":"` + b64("héllo") + `"`), text: "[the resource r:1]\nhéllo"},
		"image blob":     {result: resource(`"blob":"` + b64(png) + `"`), text: "[the resource r:1]", images: picture},
		"binary blob":    {result: resource(`"blob":"AAAA"`), text: "[the resource r:1]\n[left out: binary data, 3 bytes, in a format that cannot be shown]"},
		"unknown type":   {result: content(`{"type":"video"},null,{"type":"text","text":"a"}`), text: "[left out: content of the unknown type \"video\"]\na"},
		"not a list":     {result: `{"content":"bare"}`, text: "bare"},
		"not a string":   {result: content(`{"type":"text","text":{"n":1}}`), text: `{"n":1}`},
	} {
		t.Run(name, func(t *testing.T) {
			got := call(t, connect(t, overHTTP(t, replying("tools/call", tt.result))), "any", "")
			if diff := cmp.Diff(steward.Result{Text: tt.text, Images: tt.images, IsError: tt.isError}, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAResourceInSeveralParts(t *testing.T) {
	client := connect(t, overHTTP(t, replying("resources/read", `{"contents":[{"uri":"r:1","text":"a"},{"uri":"r:2","text":""}]}`)))
	result, err := client.ReadResource(t.Context(), "r:")
	wantEqual(t, err, nil)
	wantEqual(t, result.Text, "[the resource r:1]\na\n[the resource r:2]\n[empty]")
}
