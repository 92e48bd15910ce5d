package form

import "reflect"

// Yielder is a struct with keys that exclude each other. Yield gets the
// value about to be laid over it, and clears what that one displaces.
type Yielder interface{ Yield(later any) }

// Overlay returns base with what later sets laid over it, and changes neither.
// Structs merge by field and maps by key; all else is replaced, except a list
// that is tagged to be added to.
func Overlay[T any](base, later T) T {
	overlay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(later), false)
	return base
}

func overlay(base, later reflect.Value, add bool) {
	_, whole := reflect.TypeAssert[Value](base.Addr())
	switch {
	case later.IsZero():
	case whole:
		base.Set(later)
	case add:
		both := reflect.MakeSlice(base.Type(), 0, base.Len()+later.Len())
		base.Set(reflect.AppendSlice(reflect.AppendSlice(both, base), later))
	case base.Kind() == reflect.Map:
		base.Set(overlayMap(base, later))
	case base.Kind() == reflect.Struct:
		overlayStruct(base, later)
	default:
		base.Set(later)
	}
}

func overlayMap(base, later reflect.Value) reflect.Value {
	both := reflect.MakeMap(base.Type())
	for key, value := range base.Seq2() {
		both.SetMapIndex(key, value)
	}
	for key, value := range later.Seq2() {
		if old := both.MapIndex(key); old.IsValid() && value.Kind() == reflect.Struct {
			merged := reflect.New(old.Type()).Elem()
			merged.Set(old)
			overlay(merged, value, false)
			value = merged
		}
		both.SetMapIndex(key, value)
	}
	return both
}

func overlayStruct(base, later reflect.Value) {
	if y, ok := reflect.TypeAssert[Yielder](base.Addr()); ok {
		y.Yield(later.Interface())
	}
	if pos := later.FieldByName("Pos"); pos.IsValid() {
		place(base, pos.Interface().(Pos))
	}
	for _, f := range fieldsOf(base.Type()) {
		overlay(base.FieldByIndex(f.Index), later.FieldByIndex(f.Index), f.Tag.Get("merge") == "add")
	}
}
