package storage

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/snappy"
	bolt "go.etcd.io/bbolt"
)

// A value larger than maxInlineValue is stored alone, in a bucket under its key. bbolt rewrites a whole leaf page for
// each key that is added to it, and keeps at least two values in every leaf. A large value in a shared bucket would
// therefore be written again with its neighbours.
const maxInlineValue = 4 << 10

var largeValueKey = []byte("value")

// putValue stores data as a Snappy block followed by its CRC-32, because bbolt has no checksum on data.
func putValue(b *bolt.Bucket, key, data []byte) error {
	buffer := make([]byte, snappy.MaxEncodedLen(len(data))+crc32.Size)
	value := snappy.Encode(buffer, data)
	value = binary.BigEndian.AppendUint32(value, crc32.ChecksumIEEE(value))
	if ownBucket := b.Bucket(key); ownBucket != nil { // A key that has had a large value keeps its bucket.
		return ownBucket.Put(largeValueKey, value)
	}
	if len(value) <= maxInlineValue {
		return b.Put(key, value)
	}
	if err := b.Delete(key); err != nil {
		return err
	}
	ownBucket, err := b.CreateBucket(key)
	if err != nil {
		return err
	}
	return ownBucket.Put(largeValueKey, value)
}

// getValue returns a copy of what putValue stored, or nil if there is no such key.
func getValue(b *bolt.Bucket, key []byte) ([]byte, error) {
	found, value := b.Cursor().Seek(key)
	if !bytes.Equal(found, key) {
		return nil, nil
	}
	return decodeValue(b, key, value)
}

// decodeValue is like getValue, for a key and a value that came from a cursor.
func decodeValue(b *bolt.Bucket, key, value []byte) ([]byte, error) {
	if value == nil { // A cursor gives nil for a key that is a bucket.
		value = b.Bucket(key).Get(largeValueKey)
	}
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != crc32.ChecksumIEEE(value[:end]) {
		return nil, damaged("a value does not match its checksum")
	}
	data, err := snappy.Decode([]byte{}, value[:end]) // An empty value must not be nil, which means a missing key.
	if err != nil {
		return nil, damaged(err.Error())
	}
	return data, nil
}

// forEachValue calls fn with every value in b, in the order of their keys. b may be nil.
func forEachValue(b *bolt.Bucket, fn func(*fields)) error {
	if b == nil {
		return nil
	}
	return b.ForEach(func(key, value []byte) error {
		data, err := decodeValue(b, key, value)
		if err != nil {
			return err
		}
		fn(&fields{data: data})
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

func (f *fields) readNumber() int64 {
	n, size := binary.Uvarint(f.data)
	f.data = f.data[max(size, 1):]
	return int64(n)
}

func (f *fields) readBytes() []byte {
	n := f.readNumber()
	b := f.data[:n:n]
	f.data = f.data[n:]
	return b
}
