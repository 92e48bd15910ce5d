package export

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/muster/muster/runtime/core"
)

// event masks every text in an event, in place. From a run's first event it also learns the secrets in the settings,
// and empties the values of the providers' and the MCP servers' variables and headers.
func (m *masker) event(e *core.Event) {
	if started, ok := e.Data.(core.RunStarted); ok {
		for _, p := range started.Settings.Providers {
			m.rememberAndClear(p.Env)
		}
		for _, p := range started.Settings.Profiles {
			for _, server := range p.MCPServers {
				m.rememberAndClear(server.Env)
				m.rememberAndClear(server.Headers)
			}
		}
	}
	maskAll(m, e)
}

// rememberAndClear remembers the secrets among some variables or headers, and then empties all of their values.
func (m *masker) rememberAndClear(values map[string]string) {
	for name, value := range values {
		expanded := core.Expand(value, func(variable string) string { return m.env[variable] })
		m.rememberVariable(name, expanded)
		values[name] = ""
	}
}

// maskAll masks every text in a value. It uses reflection, so that a field added to an event is covered too.
func maskAll[T any](m *masker, p *T) { m.walk("", reflect.ValueOf(p).Elem()) }

// walk masks v in place. label is the map key that v is under, if any, as for [masker.labelled].
func (m *masker) walk(label string, v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *core.Commit, *core.Tree, *core.TraceID, *core.EventType, *json.Number:
		return // These values are muster's own, and the run is looked up by them.
	case *json.RawMessage:
		*p = m.rawJSON(*p)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(m.labelled(label, v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			m.walk(label, v.Elem())
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(m.maskedCopy(label, v.Elem()))
		}
	case reflect.Slice:
		for i := range v.Len() {
			m.walk(label, v.Index(i))
		}
	case reflect.Map:
		m.walkMap(v)
	case reflect.Struct:
		m.walkStruct(v)
	default:
	}
}

func (m *masker) walkMap(v reflect.Value) {
	for _, key := range v.MapKeys() {
		value := m.maskedCopy(key.String(), v.MapIndex(key))
		v.SetMapIndex(key, reflect.Value{}) // This deletes the entry, because masking may change its key.
		v.SetMapIndex(m.maskedCopy("", key), value)
	}
}

// walkStruct masks a struct's exported fields. The key of a memory and the name of a note serve as labels.
func (m *masker) walkStruct(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *core.MemoryWritten:
		p.Value = m.labelled(p.Key, p.Value)
	case *core.NoteWritten:
		p.Text = m.labelled(p.Name, p.Text)
	}
	for _, field := range v.Fields() {
		if field.CanSet() {
			m.walk("", field)
		}
	}
}

// maskedCopy returns a masked copy of a value that cannot be set in place. The copy is shallow, so what the value
// refers to is masked in place.
func (m *masker) maskedCopy(label string, v reflect.Value) reflect.Value {
	c := reflect.New(v.Type()).Elem()
	c.Set(v)
	m.walk(label, c)
	return c
}

// rawJSON masks the strings in JSON of any shape.
func (m *masker) rawJSON(raw json.RawMessage) json.RawMessage {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil // The JSON came out of a decoded event, so it is either valid or absent.
	}
	maskAll(m, &value)
	raw, _ = json.Marshal(value) // A value that was decoded can be encoded again.
	return raw
}
