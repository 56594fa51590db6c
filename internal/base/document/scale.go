package document

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/color"
	"math"
)

// shrink averages the pixels that fall into each new one, over white. Unlike
// the good scalers of x/image/draw, it needs no memory beyond its result.
func shrink(ctx context.Context, original image.Image) *image.RGBA {
	from := original.Bounds()
	w, h := from.Dx(), from.Dy()
	scale := min(1, math.Sqrt(scaledPixels/float64(w*h)), maxImageSide/float64(max(w, h)))
	newW, newH := max(1, int(float64(w)*scale)), max(1, int(float64(h)*scale))
	small, source := image.NewRGBA(image.Rect(0, 0, newW, newH)), original.(image.RGBA64Image) // as all the decoders' are
	for y := 0; y < newH && ctx.Err() == nil; y++ {
		for x := range newW {
			var r, g, b, n uint64
			for sy := y * h / newH; sy < (y+1)*h/newH; sy++ {
				for sx := x * w / newW; sx < (x+1)*w/newW; sx++ {
					c := source.RGBA64At(from.Min.X+sx, from.Min.Y+sy)
					white := uint64(0xFFFF - c.A)
					r, g, b, n = r+uint64(c.R)+white, g+uint64(c.G)+white, b+uint64(c.B)+white, n+1
				}
			}
			small.SetRGBA(x, y, color.RGBA{R: uint8(r / n >> 8), G: uint8(g / n >> 8), B: uint8(b / n >> 8), A: 0xFF})
		}
	}
	return small
}

// orientationOf returns the Exif tag with which a camera says how it was held.
func orientationOf(data []byte) int {
	const tag, entrySize = 0x0112, 12
	_, exif, _ := bytes.Cut(data[:min(len(data), 64<<10)], []byte("Exif\x00\x00"))
	if len(exif) < 8 {
		return 1
	}
	var order binary.ByteOrder = binary.BigEndian
	if exif[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := exif[min(int64(order.Uint32(exif[4:])), int64(len(exif)-2)):]
	entries := directory[2:]
	for n := order.Uint16(directory); n > 0 && len(entries) >= entrySize; n, entries = n-1, entries[entrySize:] {
		if order.Uint16(entries) == tag {
			return int(order.Uint16(entries[8:]))
		}
	}
	return 1
}

// upright applies an orientation, since the new JPEG has no tag to carry it.
func upright(m *image.RGBA, orientation int) *image.RGBA {
	if orientation < 2 || orientation > 8 {
		return m
	}
	transposed, turn := orientation > 4, (orientation-1)%4
	w, h := m.Rect.Dx(), m.Rect.Dy()
	if transposed {
		w, h = h, w
	}
	out := image.NewRGBA(image.Rect(0, 0, w, h))
	for y := range h {
		for x := range w {
			sx, sy := x, y
			if turn == 1 || turn == 2 {
				sx = w - 1 - x
			}
			if turn >= 2 {
				sy = h - 1 - y
			}
			if transposed {
				sx, sy = sy, sx
			}
			out.SetRGBA(x, y, m.RGBAAt(sx, sy))
		}
	}
	return out
}
