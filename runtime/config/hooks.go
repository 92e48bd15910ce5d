package config

import (
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/runtime/config/internal/form"
)

// hooksSetting is the value of the key hooks, which is on or off.
type hooksSetting struct{ off bool }

func (s *hooksSetting) Read(n *form.Node) error {
	on, err := n.Bool()
	if err != nil {
		return n.Want("on or off")
	}
	s.off = !on
	return nil
}

func (*hooksSetting) Schema() *jsonschema.Schema {
	return &jsonschema.Schema{Enum: []any{"on", "off", true, false}}
}
