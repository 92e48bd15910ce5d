package inbox

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// toYAML writes a value with the names and the order of its JSON.
func toYAML(value any) (string, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(nodeOf(gjson.ParseBytes(data))), encoder.Close())
	return out.String(), err
}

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
