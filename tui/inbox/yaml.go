package inbox

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// toYAML encodes a value as YAML. The keys have the same names and the same order as in the value's JSON.
func toYAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	node := nodeOf(gjson.ParseBytes(data))
	err = errors.Join(encoder.Encode(node), encoder.Close())
	return out.String(), err
}

// nodeOf converts a JSON value to a YAML node.
func nodeOf(value gjson.Result) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch {
	case value.Type == gjson.String:
		node.SetString(value.Str)
		if strings.TrimLeftFunc(value.Str, unicode.IsSpace) != value.Str {
			node.Style = yaml.DoubleQuotedStyle // The library cannot read back a block that starts with a space.
		}
		return node
	case value.Type != gjson.JSON: // The value is neither an object nor an array.
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.Raw}
	case value.IsObject():
		node.Kind = yaml.MappingNode
	}
	for key, child := range value.ForEach {
		if node.Kind == yaml.MappingNode {
			node.Content = append(node.Content, nodeOf(key))
		}
		node.Content = append(node.Content, nodeOf(child))
	}
	return node
}
