package pdf

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/md5"
	"crypto/rc4"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"slices"
)

// padding is the empty password, as the format pads it.
const padding = "\x28\xBF\x4E\x5E\x4E\x75\x8A\x41\x64\x00\x4E\x56\xFF\xFA\x01\x08\x2E\x2E\x00\xB6\xD0\x68\x3E\x80\x2F\x0C\xA9\xFE\x64\x53\x69\x7A"

// A security decrypts a file whose password is empty. Many statements and
// papers are like that, and every viewer opens them without asking.
type security struct {
	key    []byte
	method name
}

// unlock returns nil if the file needs a password (ISO 32000-2, 7.6.4).
func (f *File) unlock() *security {
	d := f.dict(f.trailer["Encrypt"])
	user, revision := []byte(as[string](f, d["U"])), f.number(d["R"])
	s := &security{method: "V2"}
	if f.number(d["V"]) >= 4 {
		s.method = f.name(f.dict(f.dict(d["CF"])[f.name(d["StmF"])])["CFM"])
	}
	switch wrapped := []byte(as[string](f, d["UE"])); {
	case f.name(d["Filter"]) != "Standard" || len(user) < 16:
	case revision < 5:
		s.key = f.oldKey(d, revision, user)
	case len(user) >= 48 && len(wrapped) == 32 && bytes.Equal(hardened(user[32:40], revision), user[:32]):
		s.key = decryptAES(hardened(user[40:48], revision), make([]byte, aes.BlockSize), wrapped)
	}
	if s.key == nil {
		return nil
	}
	return s
}

// oldKey is algorithms 2, 4 and 5 of the standard.
func (f *File) oldKey(d dict, revision float64, user []byte) []byte {
	id := as[string](f, f.list(f.trailer["ID"]).at(0))
	seed := binary.LittleEndian.AppendUint32([]byte(padding+as[string](f, d["O"])), uint32(int64(f.number(d["P"]))))
	seed = append(seed, id...)
	size := min(max(int(f.number(d["Length"]))/8, 5), 16)
	if revision == 4 {
		size = 16
		if d["EncryptMetadata"] == keyword("false") {
			seed = append(seed, "\xFF\xFF\xFF\xFF"...)
		}
	}
	sum, proof, rounds := md5.Sum(seed), []byte(padding), 1
	if revision >= 3 {
		for range 50 {
			sum = md5.Sum(sum[:size])
		}
		start := md5.Sum([]byte(padding + id))
		proof, rounds = start[:], 20
	}
	for round := range rounds {
		key := slices.Clone(sum[:size])
		for i := range key {
			key[i] ^= byte(round)
		}
		proof = applyRC4(key, proof)
	}
	if !bytes.HasPrefix(user, proof) {
		return nil
	}
	return sum[:size]
}

// hardened is algorithm 2.B of the standard.
func hardened(salt []byte, revision float64) []byte {
	first := sha256.Sum256(salt)
	key := first[:]
	for round := 1; revision > 5; round++ {
		data := bytes.Repeat(key, 64)
		block, _ := aes.NewCipher(key[:16]) // the size is valid
		cipher.NewCBCEncrypter(block, key[16:32]).CryptBlocks(data, data)
		choice := 0
		for _, b := range data[:16] {
			choice += int(b)
		}
		short, middle, long := sha256.Sum256(data), sha512.Sum384(data), sha512.Sum512(data)
		key = [][]byte{short[:], middle[:], long[:]}[choice%3]
		if round >= 64 && int(data[len(data)-1]) <= round-32 {
			break
		}
	}
	return key[:32]
}

func (s *security) decrypt(in *stream) []byte {
	key := s.key
	if len(key) <= 16 {
		seed := slices.Concat(key, []byte{byte(in.id), byte(in.id >> 8), byte(in.id >> 16), byte(in.generation), byte(in.generation >> 8)})
		if s.method == "AESV2" {
			seed = append(seed, "sAlT"...)
		}
		sum := md5.Sum(seed)
		key = sum[:min(len(key)+5, 16)]
	}
	switch {
	case s.method == "V2":
		return applyRC4(key, in.raw)
	case s.method != "AESV2" && s.method != "AESV3":
		return in.raw
	case len(in.raw) < 2*aes.BlockSize || len(key) < 16:
		return nil
	}
	data := decryptAES(key, in.raw[:aes.BlockSize], in.raw[aes.BlockSize:])
	return data[:len(data)-min(int(data[len(data)-1]), aes.BlockSize)]
}

func applyRC4(key, data []byte) []byte {
	c, _ := rc4.NewCipher(key) // the size is valid
	out := make([]byte, len(data))
	c.XORKeyStream(out, data)
	return out
}

// decryptAES ignores what follows the last whole block, such as a line end.
func decryptAES(key, iv, data []byte) []byte {
	block, _ := aes.NewCipher(key) // the size is valid
	out := make([]byte, len(data)&^(aes.BlockSize-1))
	cipher.NewCBCDecrypter(block, iv).CryptBlocks(out, data[:len(out)])
	return out
}
