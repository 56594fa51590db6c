package embedding

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// weights is a safetensors file, mapped into memory: the length of a JSON
// header, the header, and then the bytes of the tensors that it lists.
type weights struct {
	mapping []byte
	data    []byte
	tensors map[string]tensor
	err     error // the first failure of floats
}

type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

var errDamagedWeights = errors.New(weightsFile + " is damaged or cut short")

func openWeights(dir string) (*weights, error) {
	f, err := os.Open(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() < 8 {
		return nil, errDamagedWeights
	}
	w := new(weights)
	if w.mapping, err = unix.Mmap(int(f.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return nil, fmt.Errorf("cannot map %s: %w", weightsFile, err)
	}
	if !w.readHeader() {
		return nil, errors.Join(errDamagedWeights, w.close())
	}
	return w, nil
}

func (w *weights) readHeader() (ok bool) {
	size, rest := binary.LittleEndian.Uint64(w.mapping), w.mapping[8:]
	if size > uint64(len(rest)) || json.Unmarshal(rest[:size], &w.tensors) != nil {
		return false
	}
	w.data = rest[size:]
	delete(w.tensors, "__metadata__")
	for _, t := range w.tensors {
		if start, end := t.Offsets[0], t.Offsets[1]; start < 0 || start > end || end > len(w.data) {
			return false
		}
	}
	return true
}

func (w *weights) close() error { return unix.Munmap(w.mapping) }

func (w *weights) bytes(t tensor) []byte { return w.data[t.Offsets[0]:t.Offsets[1]] }

// floats returns a tensor in place, or nil after setting w.err.
func (w *weights) floats(name string, shape ...int) []float32 {
	t, ok := w.tensors[name]
	if !ok {
		t, ok = w.tensors["bert."+name] // saved with a head for some task
	}
	raw, count := w.bytes(t), 1
	for _, size := range shape {
		count *= size
	}
	switch {
	case !ok:
		w.err = cmp.Or(w.err, fmt.Errorf("%s lacks %s", weightsFile, name))
	case t.Type != "F32":
		w.err = cmp.Or(w.err, unsupported(name, t.Type))
	case !slices.Equal(t.Shape, shape) || len(raw) != 4*count:
		w.err = cmp.Or(w.err, fmt.Errorf("%s has the shape %v in %d bytes, but %s implies %v", name, t.Shape, len(raw), configFile, shape))
	default:
		if uintptr(unsafe.Pointer(&raw[0]))%4 != 0 {
			raw = slices.Clone(raw) // early writers did not pad the header
		}
		return unsafe.Slice((*float32)(unsafe.Pointer(&raw[0])), count)
	}
	return nil
}
