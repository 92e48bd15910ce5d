package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// After an upgrade, a daemon of the older version keeps running while it has live runs. This file makes sure that such
// a daemon refuses a request that it would carry out only in part.

const restartAdvice = "let its runs end, or run `muster daemon stop` and then `muster resume`"

// checkUnderstood refuses a request if decoding it has dropped a field that was set. It encodes the decoded request
// again, and compares that with what was sent. A decoder's own check for unknown fields would not reach into types
// that decode themselves.
func checkUnderstood[Req any](sent []byte, decoded envelope[Req]) error {
	understood, err := json.Marshal(decoded)
	if err != nil {
		return err
	}
	known := nonZeroFields(understood)
	for _, field := range nonZeroFields(sent) {
		if _, found := slices.BinarySearch(known, field); !found {
			return fmt.Errorf("the daemon is of another version and does not know %s: %s", field, restartAdvice)
		}
	}
	return nil
}

// firstReleaseFields are the only fields that may be sent to a daemon of muster's first release. They are enough to
// follow a run and to answer its items.
var firstReleaseFields = []string{
	"run", "task", "limit", "after", "follow",
	"input", "input.type", "input.command", "input.command.item", "input.command.option", "input.command.text",
}

// checkForFirstRelease stands in for checkUnderstood when the daemon is so old that it does not make that check.
func checkForFirstRelease[Req any](req Req) error {
	sent, err := json.Marshal(req)
	if err != nil {
		return err
	}
	for _, field := range nonZeroFields(sent) {
		if !slices.Contains(firstReleaseFields, field) {
			return fmt.Errorf("an older version of muster is still running here: %s", restartAdvice)
		}
	}
	return nil
}

// nonZeroFields returns the sorted, dotted paths of the fields in a JSON value that are not empty, zero or false.
func nonZeroFields(data []byte) []string {
	paths := map[string]bool{}
	// visit adds the paths of the non-zero fields within value, and reports whether value itself is non-zero.
	var visit func(prefix string, value any) (nonZero bool)
	visit = func(prefix string, value any) (nonZero bool) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				if visit(prefix+name+".", field) {
					paths[prefix+name] = true
					nonZero = true
				}
			}
			return nonZero
		case []any:
			for _, item := range value {
				visit(prefix, item)
			}
			return len(value) > 0
		}
		return value != nil && value != "" && value != false && value != 0.0
	}
	var value any
	if json.Unmarshal(data, &value) == nil {
		visit("", value)
	}
	return slices.Sorted(maps.Keys(paths))
}
