package agenthome

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/muster/muster/acp"
)

// jsonObject is an object in a log-in file. Most of its keys mean nothing to muster, and must be kept as they are.
type jsonObject = map[string]any

// tokenDigests holds a digest of each set of tokens in a log-in file, by the set's path in the JSON.
type tokenDigests map[string]string

// parseLogin returns nil if content is not a JSON object.
func parseLogin(content []byte) jsonObject {
	var object jsonObject
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.UseNumber()
	if decoder.Decode(&object) != nil {
		return nil
	}
	return object
}

// tokenSets returns the token sets of a log-in file, by their paths in the JSON. A token set is an object that has the
// field of a refresh token. A file can have several, such as one for each account.
func tokenSets(layout acp.RotatingLogin, file jsonObject) map[string]jsonObject {
	sets := map[string]jsonObject{}
	var search func(path string, object jsonObject)
	search = func(path string, object jsonObject) {
		if _, ok := object[layout.RefreshField]; ok {
			sets[path] = object
			return
		}
		for key, value := range object {
			if child, ok := value.(jsonObject); ok {
				search(path+"/"+key, child)
			}
		}
	}
	search("", file)
	return sets
}

func digestOf(layout acp.RotatingLogin, set jsonObject) string {
	hash := sha256.New()
	fmt.Fprintln(hash, set[layout.RefreshField])
	for _, field := range layout.OtherFields {
		fmt.Fprintln(hash, set[field])
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func digestsOf(layout acp.RotatingLogin, content []byte) tokenDigests {
	digests := tokenDigests{}
	for path, set := range tokenSets(layout, parseLogin(content)) {
		digests[path] = digestOf(layout, set)
	}
	return digests
}

// withRefreshedTokens returns the user's file with the tokens that the agents have refreshed since the digests were
// recorded. A set is left alone if the user has new tokens for it too. No set is added, and only the layout's
// RefreshField and OtherFields are changed. If there is nothing to change, it returns nil and false.
func withRefreshedTokens(
	layout acp.RotatingLogin,
	usersContent, agentsContent []byte,
	recorded tokenDigests,
) (merged []byte, changed bool) {
	usersFile, agentsFile := parseLogin(usersContent), parseLogin(agentsContent)
	agentsSets := tokenSets(layout, agentsFile)
	for path, usersSet := range tokenSets(layout, usersFile) {
		agentsSet := agentsSets[path]
		digest, wasRecorded := recorded[path]
		agentsRefreshed := wasRecorded && isToken(agentsSet[layout.RefreshField]) && digestOf(layout, agentsSet) != digest
		// The user's client empties its tokens if its refresh fails because an agent refreshed a moment earlier.
		userIsBehind := digestOf(layout, usersSet) == digest || !isToken(usersSet[layout.RefreshField])
		if agentsRefreshed && userIsBehind {
			usersSet[layout.RefreshField] = agentsSet[layout.RefreshField]
			copyFields(usersSet, agentsSet, layout.OtherFields)
			changed = true
		}
	}
	if !changed {
		return nil, false
	}
	copyFields(usersFile, agentsFile, layout.OtherFields) // A refresh may also change fields at the top of the file.
	merged, err := json.Marshal(usersFile)
	return merged, err == nil
}

// copyFields copies those of the fields whose values are numbers or can be tokens.
func copyFields(to, from jsonObject, fields []string) {
	for _, field := range fields {
		if _, isNumber := from[field].(json.Number); isNumber || isToken(from[field]) {
			to[field] = from[field]
		}
	}
}

// isToken reports whether a value can be a token. Some clients run a value that starts with "!" as a command, and
// expand one that starts with "$".
func isToken(value any) bool {
	text, _ := value.(string)
	return text != "" && !strings.HasPrefix(text, "!") && !strings.HasPrefix(text, "$")
}
