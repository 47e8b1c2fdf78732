package render

import (
	"reflect"

	documents "github.com/siderolabs/talos/pkg/machinery/config/config"
)

// cloneDocument returns a copy that shares nothing which a merge could change.
// Machinery's own clones share URLs, and the fields that are newer than its
// generated copy functions, so a patch for one node would reach others.
func cloneDocument(doc documents.Document) documents.Document {
	if _, ours := doc.(*newer); ours {
		return doc.Clone()
	}
	unshare(reflect.ValueOf(&doc).Elem())
	return doc
}

// unshare replaces all that v refers to by copies. Bytes and unexported fields
// stay shared, since a merge replaces them whole.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields reads each field's tags, which is slow.
			if field := v.Field(i); field.CanSet() {
				unshare(field)
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Slice && !v.IsNil() && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			unshare(v.Index(i))
		}
	case kind == reflect.Map && !v.IsNil():
		entries := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			entries.SetMapIndex(key, copyOf(value))
		}
		v.Set(entries)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	unshare(out)
	return out
}
