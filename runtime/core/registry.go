package core

import (
	"fmt"
	"reflect"
)

// registry gives the implementations of an interface their names on the wire.
type registry[N ~string, T any] struct {
	types map[N]reflect.Type
	names map[reflect.Type]N
}

func newRegistry[N ~string, T any](examples map[N]T) registry[N, T] {
	r := registry[N, T]{types: map[N]reflect.Type{}, names: map[reflect.Type]N{}}
	for name, example := range examples {
		r.types[name] = reflect.TypeOf(example)
		r.names[reflect.TypeOf(example)] = name
	}
	return r
}

func (r registry[N, T]) name(v T) N { return r.names[reflect.TypeOf(v)] }

// decode returns a value of the type that has the name. It passes a pointer to the value to read, which fills it in.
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
	v, _ = reflect.TypeAssert[T](value.Elem())
	return v, nil
}
