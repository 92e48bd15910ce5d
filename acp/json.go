package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const replacementCharacter = "\uFFFD"

// firstString returns the first string that is not empty at one of the paths. They are in gjson's syntax, in which
// "@this" is v itself.
func firstString(v gjson.Result, paths ...string) string {
	for _, path := range paths {
		if s := v.Get(path).Str; s != "" {
			return s
		}
	}
	return ""
}

// quote returns s as a JSON string.
func quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

// jsonAt returns the JSON object that has value at the path of keys. With the keys a and b, that is {"a":{"b":value}}.
func jsonAt[T string | float64 | []string | json.RawMessage](value T, keys ...string) string {
	encoded, _ := json.Marshal(value) // This fails only for NaN, which Launch refuses.
	out := string(encoded)
	for _, key := range slices.Backward(keys) {
		out = "{" + quote(key) + ":" + out + "}"
	}
	return out
}

// mergeJSON merges the JSON value over into base. Objects are merged by key, and arrays are concatenated. Keys
// keep their order, because OpenCode ranks its permission rules by it.
func mergeJSON(base, over string) string {
	b, o := gjson.Parse(base), gjson.Parse(over)
	var parts []string
	switch {
	case b.IsArray() && o.IsArray():
		for _, item := range append(b.Array(), o.Array()...) {
			parts = append(parts, item.Raw)
		}
		return "[" + strings.Join(parts, ",") + "]"
	case b.IsObject() && o.IsObject():
		added := o.Map()
		for key, value := range b.ForEach {
			if v, ok := added[key.Str]; ok {
				value.Raw = mergeJSON(value.Raw, v.Raw)
				delete(added, key.Str)
			}
			parts = append(parts, key.Raw+":"+value.Raw)
		}
		for key, value := range o.ForEach {
			if _, ok := added[key.Str]; ok {
				parts = append(parts, key.Raw+":"+value.Raw)
			}
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return over
}

// stringsOf returns the items of a JSON array as strings.
func stringsOf(array gjson.Result) []string {
	var items []string
	for _, item := range array.Array() {
		items = append(items, item.String())
	}
	return items
}
