package form

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/muster/muster/runtime/text"
)

// ignoredKeyPrefix starts the top-level keys that are ignored. People can keep YAML anchors under them.
const ignoredKeyPrefix = "x-"

// field is a struct field that has a key.
type field struct {
	reflect.StructField
	keys       []string // keys holds the name, then its other spellings.
	normalized []string // normalized holds each of the keys after normalizeKey.
}

// mainKey returns the spelling of the key that errors and the schema use.
func (f field) mainKey() string { return f.keys[0] }

// fieldCache maps a reflect.Type to its []field.
var fieldCache sync.Map

// fieldsOf returns the fields of a struct type that have a key tag.
func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if keys := f.Tag.Get("key"); keys != "" {
			fields = append(fields, field{
				StructField: f,
				keys:        strings.Split(keys, ","),
				normalized:  strings.Split(normalizeKey(keys), ","),
			})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func keyNames(fields []field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.mainKey()
	}
	return list
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// normalizeKey makes depends_on, depends-on and dependsOn the same key.
func normalizeKey(key string) string { return separators.Replace(strings.ToLower(key)) }

// These bound the suggestions for a name that is not known.
const (
	maxComparedName = 64 // Only this many bytes of the name are compared.
	maxTypoDistance = 2  // A known name within this many edits is taken to be the one that was meant.
	maxListedNames  = 20 // With more known names than this, they are not listed.
)

// Unknown returns the message for a name that is not known. It suggests the nearest known one. kind is what the name
// should stand for, such as "key" or "tier".
func Unknown(kind, name string, known []string) string {
	refusal := fmt.Sprintf("unknown %s %s", kind, Quote(name))
	if len(known) == 0 {
		return refusal + ": none is defined"
	}
	typed := text.Head(normalizeKey(name), maxComparedName)
	distanceTo := func(knownName string) int { return editDistance(typed, normalizeKey(knownName)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distanceTo(a) - distanceTo(b) })
	if distanceTo(nearest) <= maxTypoDistance || len(known) > maxListedNames {
		return fmt.Sprintf("%s: did you mean %q?", refusal, nearest)
	}
	return fmt.Sprintf("%s: the nearest is %q, of %s", refusal, nearest, strings.Join(known, ", "))
}

// editDistance returns the Levenshtein distance between two words, in bytes.
func editDistance(a, b string) int {
	// previous[j] is the distance between a[:i] and b[:j], and current[j] is that between a[:i+1] and b[:j].
	previous := make([]int, len(b)+1)
	current := make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range len(a) {
		current[0] = i + 1
		for j := range len(b) {
			substitution := previous[j]
			if a[i] != b[j] {
				substitution++
			}
			insertion := current[j] + 1
			deletion := previous[j+1] + 1
			current[j+1] = min(substitution, insertion, deletion)
		}
		previous, current = current, previous
	}
	return previous[len(b)]
}
