package document_test

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/document"
	"github.com/steward/steward/internal/base/testkit"
)

func TestHeavyImageIsScaledToFit(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 1800, 1800))
	testkit.Must(rand.NewChaCha8([32]byte{}).Read(noise.Pix))
	for i := 3; i < len(noise.Pix); i += 4 {
		noise.Pix[i] = 0xFF
	}
	var file bytes.Buffer
	testkit.Check(t, (&png.Encoder{CompressionLevel: png.NoCompression}).Encode(&file, noise))
	doc := testkit.Must(document.Open(t.Context(), &file, document.Options{}))
	testkit.Equal(t, doc.Note(), "image/png, 1800x1800 pixels, shown as a JPEG of 1788x1788")
	if size := len(doc.Image.Data); size > 3_750_000 {
		t.Errorf("the image has %d bytes", size)
	}
}

func TestScaledPhotoStaysUpright(t *testing.T) {
	photo := image.NewGray(image.Rect(0, 0, 16000, 64))
	draw.Draw(photo, image.Rect(0, 0, 100, 32), image.White, image.Point{}, draw.Src)
	var file strings.Builder
	testkit.Check(t, jpeg.Encode(&file, photo, nil))
	const quarterTurn = "\xFF\xE1\x00\x1EExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	doc := testkit.Must(document.Open(t.Context(), strings.NewReader(file.String()[:2]+quarterTurn+file.String()[2:]), document.Options{}))
	got := testkit.Must(jpeg.Decode(bytes.NewReader(doc.Image.Data)))
	testkit.Equal(t, got.Bounds().Size(), image.Pt(32, 8000))
	if c := color.GrayModel.Convert(got.At(28, 4)).(color.Gray); c.Y < 200 {
		t.Error("the white corner is not at the top right")
	}
}

func TestBadImage(t *testing.T) {
	refused(t, map[string]string{"65535x65535": "GIF89a\xFF\xFF\xFF\xFF\x00\x00\x00", "damaged": "GIF89a\x00\x20\x01\x00\x00\x00\x00"})
}
