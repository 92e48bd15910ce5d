package storage

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/snappy"
	bolt "go.etcd.io/bbolt"
)

// A value is stored as a Snappy block and its CRC-32, since bbolt has no checksum on data. A large value is stored
// alone in a bucket under its key. That is because bbolt rewrites a whole leaf for each key that is added to it, and
// keeps at least two values in every leaf, however large they are.
const largeValue = 4 << 10

var largeValueKey = []byte("value")

func put(b *bolt.Bucket, key, data []byte) error {
	value := snappy.Encode(make([]byte, snappy.MaxEncodedLen(len(data))+crc32.Size), data)
	value = binary.BigEndian.AppendUint32(value, crc32.ChecksumIEEE(value))
	if own := b.Bucket(key); own != nil { // A key that has had a large value keeps its bucket.
		return own.Put(largeValueKey, value)
	}
	if len(value) <= largeValue {
		return b.Put(key, value)
	}
	if err := b.Delete(key); err != nil {
		return err
	}
	own, err := b.CreateBucket(key)
	if err != nil {
		return err
	}
	return own.Put(largeValueKey, value)
}

// get returns a copy of what put stored, or nil if there is no such key.
func get(b *bolt.Bucket, key []byte) ([]byte, error) {
	found, value := b.Cursor().Seek(key)
	if !bytes.Equal(found, key) {
		return nil, nil
	}
	return decodeValue(b, key, value)
}

// decodeValue is like get, for a key and a value that came from a cursor.
func decodeValue(b *bolt.Bucket, key, value []byte) ([]byte, error) {
	if value == nil { // A cursor gives nil for a key that is a bucket.
		value = b.Bucket(key).Get(largeValueKey)
	}
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != crc32.ChecksumIEEE(value[:end]) {
		return nil, damaged("a value does not match its checksum")
	}
	data, err := snappy.Decode([]byte{}, value[:end])
	if err != nil {
		return nil, damaged(err.Error())
	}
	return data, nil
}

// each calls fn with every value in b, which may be nil, in the order of their keys.
func each(b *bolt.Bucket, fn func(*fields)) error {
	if b == nil {
		return nil
	}
	return b.ForEach(func(key, value []byte) error {
		data, err := decodeValue(b, key, value)
		if err != nil {
			return err
		}
		fn(&fields{data})
		return nil
	})
}

// keyPartSize is the size in bytes of each number in a key.
const keyPartSize = 8

// keyOf makes a key that sorts as its numbers do.
func keyOf(numbers ...uint64) []byte {
	key := make([]byte, 0, keyPartSize*len(numbers))
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// keyPart returns the number at index i of a key.
func keyPart(key []byte, i int) uint64 { return binary.BigEndian.Uint64(key[keyPartSize*i:]) }

// fields is a value made of uvarints, and of bytes with their length in front. Reading past its end panics.
// It is therefore read only inside a transaction, where [recoverDamage] turns that panic into ErrDamaged.
type fields struct{ data []byte }

func (f *fields) addNumber(n int64) { f.data = binary.AppendUvarint(f.data, uint64(n)) }

func (f *fields) addBytes(b []byte) {
	f.addNumber(int64(len(b)))
	f.data = append(f.data, b...)
}

func (f *fields) number() int64 {
	n, size := binary.Uvarint(f.data)
	f.data = f.data[max(size, 1):]
	return int64(n)
}

func (f *fields) bytes() []byte {
	n := f.number()
	b := f.data[:n:n]
	f.data = f.data[n:]
	return b
}
