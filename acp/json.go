package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// replacementCharacter stands in for bytes that are not valid UTF-8.
const replacementCharacter = "\uFFFD"

// firstString looks up each path in v, and returns the first value that is a string and is not empty. It returns "" if
// there is none. The paths are in gjson's syntax, in which "@this" is v itself.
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
	// This fails only for a RawMessage that is not JSON, and for NaN and infinity. Launch refuses such a temperature.
	encoded, _ := json.Marshal(value)
	out := string(encoded)
	for _, key := range slices.Backward(keys) {
		out = "{" + quote(key) + ":" + out + "}"
	}
	return out
}

// mergeJSON merges two JSON values. Two objects are merged by key, and two arrays are concatenated. In any other case,
// the overlay replaces the base.
func mergeJSON(baseJSON, overlayJSON string) string {
	base, overlay := gjson.Parse(baseJSON), gjson.Parse(overlayJSON)
	switch {
	case base.IsArray() && overlay.IsArray():
		return concatArrays(base, overlay)
	case base.IsObject() && overlay.IsObject():
		return mergeObjects(base, overlay)
	}
	return overlayJSON
}

func concatArrays(first, second gjson.Result) string {
	var items []string
	for _, item := range slices.Concat(first.Array(), second.Array()) {
		items = append(items, item.Raw)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// mergeObjects keeps the order of the keys, because OpenCode ranks its permission rules by that order. The base's keys
// come first, and then those that only the overlay has.
func mergeObjects(base, overlay gjson.Result) string {
	var members []string
	unmerged := overlay.Map()
	for key, value := range base.ForEach {
		merged := value.Raw
		if overlayValue, ok := unmerged[key.Str]; ok {
			merged = mergeJSON(value.Raw, overlayValue.Raw)
			delete(unmerged, key.Str)
		}
		members = append(members, key.Raw+":"+merged)
	}
	for key, value := range overlay.ForEach {
		if _, ok := unmerged[key.Str]; ok {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

// stringsOf returns the items of a JSON array as strings.
func stringsOf(array gjson.Result) []string {
	var items []string
	for _, item := range array.Array() {
		items = append(items, item.String())
	}
	return items
}
