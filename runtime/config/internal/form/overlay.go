package form

import "reflect"

// Exclusive is a struct with keys that exclude each other. ClearConflicts gets the value of a later layer before it is
// merged in, and clears the keys that conflict with it.
type Exclusive interface{ ClearConflicts(later any) }

// Merger is a [Value] that takes in the value of a later layer, instead of being replaced by it.
type Merger interface{ Merge(later any) }

// Overlay merges a later layer into base, and changes neither argument. A zero value in the later layer counts as not
// set. Structs merge by field and maps by key. A list tagged `merge:"add"` is appended to, and a [Merger] merges
// itself. Any other value is replaced, and so is any other [Value], even if it is a struct.
func Overlay[T any](base, later T) T {
	overlay(reflect.ValueOf(&base).Elem(), reflect.ValueOf(later), "")
	return base
}

// overlay merges later into base, in place. tag is that of their struct field, or "" if they are not fields.
func overlay(base, later reflect.Value, tag reflect.StructTag) {
	_, isValue := reflect.TypeAssert[Value](base.Addr())
	merger, isMerger := reflect.TypeAssert[Merger](base.Addr())
	switch {
	case later.IsZero(): // The later layer does not set this key.
	case isMerger:
		merger.Merge(later.Interface())
	case isValue: // A type that decodes itself is replaced whole, even if it is a struct.
		base.Set(later)
	case tag.Get("merge") == "add":
		both := reflect.MakeSlice(base.Type(), 0, base.Len()+later.Len())
		both = reflect.AppendSlice(both, base)
		both = reflect.AppendSlice(both, later)
		base.Set(both)
	case base.Kind() == reflect.Map:
		base.Set(overlayMap(base, later))
	case base.Kind() == reflect.Struct:
		overlayStruct(base, later)
	default:
		base.Set(later)
	}
}

// overlayMap returns a new map with the entries of both. Structs under the same key are merged.
func overlayMap(base, later reflect.Value) reflect.Value {
	both := reflect.MakeMap(base.Type())
	for key, value := range base.Seq2() {
		both.SetMapIndex(key, value)
	}
	for key, value := range later.Seq2() {
		if old := both.MapIndex(key); old.IsValid() && value.Kind() == reflect.Struct {
			merged := reflect.New(old.Type()).Elem()
			merged.Set(old)
			overlay(merged, value, "")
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
	// A struct that records where it was written takes the position of the later layer.
	if pos := later.FieldByName("Pos"); pos.IsValid() {
		setPos(base, pos.Interface().(Pos))
	}
	for _, f := range fieldsOf(base.Type()) {
		overlay(base.FieldByIndex(f.Index), later.FieldByIndex(f.Index), f.Tag)
	}
}
