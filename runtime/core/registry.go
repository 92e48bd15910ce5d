package core

import (
	"fmt"
	"reflect"
)

// registry maps between the types that implement an interface T and their names in JSON, which are of the type N. The
// core has one for commands and one for events.
type registry[N ~string, T any] struct {
	types map[N]reflect.Type
	names map[reflect.Type]N
}

// newRegistry takes a value of each type, by the type's name.
func newRegistry[N ~string, T any](examples map[N]T) registry[N, T] {
	r := registry[N, T]{types: map[N]reflect.Type{}, names: map[reflect.Type]N{}}
	for name, example := range examples {
		r.types[name] = reflect.TypeOf(example)
		r.names[reflect.TypeOf(example)] = name
	}
	return r
}

// name returns the name of a value's type, or "" if the type is not registered.
func (r registry[N, T]) name(v T) N { return r.names[reflect.TypeOf(v)] }

// decode returns a value of the type that has the name. The function read gets a pointer to the value, and fills it in.
func (r registry[N, T]) decode(name N, read func(pointer any) error) (v T, err error) {
	t, ok := r.types[name]
	if !ok {
		return v, fmt.Errorf("%q is unknown to this version of muster: upgrade it", name)
	}
	value := reflect.New(t)
	err = read(value.Interface())
	if err != nil {
		return v, fmt.Errorf("reading %s: %w", name, err)
	}
	v, _ = reflect.TypeAssert[T](value.Elem()) // Every registered type implements T.
	return v, nil
}
