package form

import "reflect"

// Exclusive is a struct with keys that exclude each other. ClearConflicts gets the value of a later layer before it is
// merged in, and clears the keys that conflict with it.
type Exclusive interface{ ClearConflicts(later any) }

// Merger is a [Value] that takes in the value of a later layer, instead of being replaced by it.
type Merger interface{ Merge(later any) }

// Overlay merges a later layer into base, and changes neither argument. Structs merge by field and maps by key. Any
// other value is replaced, except that a list tagged `merge:"add"` is appended to.
func Overlay[T any](base, later T) T {
	overlay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(later), false)
	return base
}

// overlay merges later into base, in place. add says that they are lists, and that later is appended.
func overlay(base, later reflect.Value, add bool) {
	_, isValue := reflect.TypeAssert[Value](base.Addr())
	merger, isMerger := reflect.TypeAssert[Merger](base.Addr())
	switch {
	case later.IsZero(): // The later layer does not set this key.
	case isMerger:
		merger.Merge(later.Interface())
	case isValue:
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
	if exclusive, ok := reflect.TypeAssert[Exclusive](base.Addr()); ok {
		exclusive.ClearConflicts(later.Interface())
	}
	if pos := later.FieldByName("Pos"); pos.IsValid() {
		setPos(base, pos.Interface().(Pos))
	}
	for _, f := range fieldsOf(base.Type()) {
		overlay(base.FieldByIndex(f.Index), later.FieldByIndex(f.Index), f.Tag.Get("merge") == "add")
	}
}
