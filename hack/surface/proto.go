package main

import (
	"fmt"

	"google.golang.org/protobuf/reflect/protoreflect"
)

func (s surface) addProto(file protoreflect.FileDescriptor) {
	for i := range file.Services().Len() {
		methods := file.Services().Get(i).Methods()
		for j := range methods.Len() {
			m := methods.Get(j)
			s.add("grpc", string(m.FullName()), messageOf(m.Input(), m.IsStreamingClient()), "returns", messageOf(m.Output(), m.IsStreamingServer()))
		}
	}
	s.addTypes(file.Messages(), file.Enums())
}

func messageOf(m protoreflect.MessageDescriptor, stream bool) string {
	if stream {
		return "stream " + string(m.Name())
	}
	return string(m.Name())
}

func (s surface) addTypes(messages protoreflect.MessageDescriptors, enums protoreflect.EnumDescriptors) {
	for i := range enums.Len() {
		values := enums.Get(i).Values()
		for j := range values.Len() {
			s.add("grpc", string(values.Get(j).FullName()), fmt.Sprint(values.Get(j).Number()))
		}
	}
	for i := range messages.Len() {
		m := messages.Get(i)
		for j := range m.Fields().Len() {
			f := m.Fields().Get(j)
			kind := f.Kind().String()
			if f.Message() != nil {
				kind = string(f.Message().Name())
			} else if f.Enum() != nil {
				kind = string(f.Enum().Name())
			}
			s.add("grpc", string(f.FullName()), fmt.Sprint(f.Number()), f.Cardinality().String(), kind)
		}
		s.addTypes(m.Messages(), m.Enums())
	}
}
