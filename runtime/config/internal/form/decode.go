package form

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/runtime/core"
)

// Value is a type that decodes itself. It is never given a Null node.
type Value interface{ Read(*Node) error }

// Name is a type of map key that validates or normalises its text.
type Name interface{ ReadName(text string) error }

// Decode fills what target points to. A struct's key with no value counts as absent. A map's key with no value gets an
// entry with the zero value.
func Decode(n *Node, target any) error {
	return decode(n, reflect.ValueOf(target).Elem(), "", "")
}

// DecodeAt is Decode for the value of a key, which errors then name.
func DecodeAt(n *Node, target any, key string) error {
	return decode(n, reflect.ValueOf(target).Elem(), "."+key, "")
}

// decode fills v from n. path is the keys that lead to n, as in ".limits.turns". tag is that of v's struct field, or ""
// if v is not a field. decode adds the position and the path to an error, unless a nested value has added its own.
func decode(n *Node, v reflect.Value, path string, tag reflect.StructTag) error {
	if n.Kind == Null {
		return nil
	}
	err := fill(n, v, path, tag)
	if _, hasPosition := errors.AsType[core.InvalidError](err); err == nil || hasPosition {
		return err
	}
	return n.Errorf("%s%v", errorPrefix(path), err)
}

// errorPrefix returns the start of an error message about a path of keys, such as "limits.turns: ".
func errorPrefix(path string) string {
	if path == "" {
		return ""
	}
	return strings.TrimPrefix(path, ".") + ": "
}

// fill stores n in v, in the way that v's type calls for. Its arguments are those of [decode].
func fill(n *Node, v reflect.Value, path string, tag reflect.StructTag) (err error) {
	if custom, ok := reflect.TypeAssert[Value](v.Addr()); ok {
		return custom.Read(n)
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return decode(n, v.Elem(), path, tag)
	case reflect.Slice:
		return fillList(n, v, path)
	case reflect.Map:
		return fillMap(n, v, path)
	case reflect.Struct:
		return fillStruct(n, v, path)
	case reflect.Bool:
		on, err := n.Bool()
		v.SetBool(on)
		return err
	case reflect.String:
		text, err := n.Scalar()
		v.SetString(text)
		return err
	default:
		return fillNumber(n, v, tag)
	}
}

// Scalar returns the node's text, or an error if the node is a list or a mapping.
func (n *Node) Scalar() (string, error) {
	if n.Kind != Scalar {
		return "", fmt.Errorf(`%w: give one value, in quotes if it holds ": " or starts with a bracket`, n.Want("text"))
	}
	return n.Text, nil
}

// Bool reads the usual words for yes and no.
func (n *Node) Bool() (bool, error) {
	switch strings.ToLower(n.Text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, n.Want("true or false")
}

// defaultMax is the largest number of a key without a max tag. A float64 holds every whole number up to it exactly.
const defaultMax = 1e15

// bounds returns the range that a number's tag allows. Without a min tag, the least is zero.
func bounds(tag reflect.StructTag) (least, most float64) {
	least, _ = strconv.ParseFloat(tag.Get("min"), 64)
	most, err := strconv.ParseFloat(tag.Get("max"), 64)
	if err != nil {
		most = defaultMax
	}
	return least, most
}

func fillNumber(n *Node, v reflect.Value, tag reflect.StructTag) error {
	least, most := bounds(tag)
	number, err := strconv.ParseFloat(strings.TrimSpace(n.Text), 64)
	switch {
	case err != nil || math.IsNaN(number):
		return n.Want("a number in plain digits, such as 2 or 0.5")
	case number < least:
		return n.Want(fmt.Sprintf("at least %v", least))
	case number > most:
		return n.Want(fmt.Sprintf("at most %v", most))
	case v.CanFloat():
		v.SetFloat(number)
	case number != math.Trunc(number):
		return n.Want("a whole number")
	default:
		v.SetInt(int64(number))
	}
	return nil
}

func fillList(n *Node, v reflect.Value, path string) error {
	items := n.asList()
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		if item.Kind == Null {
			return item.Errorf("%san entry is empty: fill it in or remove it", errorPrefix(path))
		}
		if err := decode(item, v.Index(i), path, ""); err != nil {
			return err
		}
	}
	return nil
}

// seenKeys remembers where each key of a mapping first appeared, so that a repeated key can be refused.
type seenKeys map[string]*Node

// add records a key, or refuses it as a repeat. name is the form that all spellings of the key share.
func (s seenKeys) add(name string, key *Node, path string) error {
	if first := s[name]; first != nil {
		return key.Errorf("%s%s repeats %s on line %d: keep one",
			errorPrefix(path), Quote(key.Text), Quote(first.Text), first.Line)
	}
	s[name] = key
	return nil
}

func fillMap(n *Node, v reflect.Value, path string) error {
	if n.Kind != Mapping {
		return n.Want("a mapping, with `name: value` for each entry")
	}
	v.Set(reflect.MakeMap(v.Type()))
	seen := seenKeys{}
	for _, p := range n.Pairs {
		key := reflect.New(v.Type().Key()).Elem()
		value := reflect.New(v.Type().Elem()).Elem()
		key.SetString(p.Key.Text)
		if name, ok := reflect.TypeAssert[Name](key.Addr()); ok {
			if err := name.ReadName(p.Key.Text); err != nil {
				return p.Key.Errorf("%s%v", errorPrefix(path), err)
			}
		}
		if err := seen.add(key.String(), p.Key, path); err != nil {
			return err
		}
		escapedKey := strings.Trim(Quote(key.String()), `"`)
		if err := decode(p.Value, value, path+"."+escapedKey, ""); err != nil {
			return err
		}
		setPos(value, p.Key.Pos)
		v.SetMapIndex(key, value)
	}
	return nil
}

func (p *Pos) setPos(at Pos) { *p = at }

// setPos tells a value its position, if it embeds a [Pos].
func setPos(v reflect.Value, at Pos) {
	if holder, ok := reflect.TypeAssert[interface{ setPos(Pos) }](v.Addr()); ok {
		holder.setPos(at)
	}
}

func fillStruct(n *Node, v reflect.Value, path string) error {
	known, seen := fieldsOf(v.Type()), seenKeys{}
	if n.Kind != Mapping {
		const maxExamples = 4
		examples := keyNames(known[:min(len(known), maxExamples)])
		return n.Want("a mapping with keys such as " + strings.Join(examples, ", "))
	}
	setPos(v, n.Pos)
	for _, p := range n.Pairs {
		normalized := normalizeKey(p.Key.Text)
		i := slices.IndexFunc(known, func(f field) bool { return slices.Contains(f.normalized, normalized) })
		if i < 0 {
			isTopLevel := path == ""
			if isTopLevel && strings.HasPrefix(p.Key.Text, ignoredKeyPrefix) {
				continue
			}
			return p.Key.Errorf("%s%s", errorPrefix(path), Unknown("key", p.Key.Text, keyNames(known)))
		}
		f := known[i]
		if err := seen.add(f.mainKey(), p.Key, path); err != nil {
			return err
		}
		if err := decode(p.Value, v.FieldByIndex(f.Index), path+"."+f.mainKey(), f.Tag); err != nil {
			return err
		}
	}
	return nil
}
