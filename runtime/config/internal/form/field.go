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

// fieldCache maps a reflect.Type to its []field.
var fieldCache sync.Map

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		if keys := f.Tag.Get("key"); keys != "" {
			fields = append(
				fields,
				field{StructField: f, keys: strings.Split(keys, ","), normalized: strings.Split(normalizeKey(keys), ",")},
			)
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func names(fields []field) []string {
	list := make([]string, len(fields))
	for i, f := range fields {
		list[i] = f.keys[0]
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

// Unknown returns the message for a name that is not known. It suggests the nearest known one.
func Unknown(what, name string, known []string) string {
	refusal := fmt.Sprintf("unknown %s %s", what, Quote(name))
	if len(known) == 0 {
		return refusal + ": none is defined"
	}
	typed := text.Head(normalizeKey(name), maxComparedName)
	nearest := slices.MinFunc(
		known,
		func(a, b string) int { return distance(typed, normalizeKey(a)) - distance(typed, normalizeKey(b)) },
	)
	if distance(typed, normalizeKey(nearest)) <= maxTypoDistance || len(known) > maxListedNames {
		return fmt.Sprintf("%s: did you mean %q?", refusal, nearest)
	}
	return fmt.Sprintf("%s: the nearest is %q, of %s", refusal, nearest, strings.Join(known, ", "))
}

// distance returns the edit distance between two words.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
