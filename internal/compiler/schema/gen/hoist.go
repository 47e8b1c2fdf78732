package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
)

// hoist moves each schema that several places share into the definitions. A CRD
// has no references, and repeats the machine settings at every layer.
func hoist(root *node) {
	uses, content := map[string]int{}, map[*node]string{}
	var count func(string, *node)
	count = func(_ string, n *node) {
		data, _ := json.Marshal(n) // A node holds nothing that cannot be encoded.
		content[n] = string(data)
		// What a shared schema holds is written once, however often that is used.
		if uses[content[n]]++; uses[content[n]] == 1 {
			n.children("", count)
		}
	}
	root.children("", count)

	names := map[string]string{}
	var move func(string, *node)
	move = func(field string, n *node) {
		if uses[content[n]] == 1 || n.Type == nil {
			n.children(field, move)
			return
		}
		name, moved := names[content[n]]
		if !moved {
			name = field
			for i := 2; root.Definitions[name] != nil; i++ {
				name = field + strconv.Itoa(i)
			}
			names[content[n]], root.Definitions[name] = name, new(*n)
			root.Definitions[name].children(field, move)
		}
		*n = node{Ref: definitions + name}
	}
	root.children("", move)
}

// children visits the schemas of n's fields and items, with a name for each.
func (n *node) children(field string, visit func(string, *node)) {
	for _, name := range slices.Sorted(maps.Keys(n.Properties)) {
		visit(name, n.Properties[name])
	}
	if n.If != nil {
		n.Then.children(field, visit)
		n.Else.children(field, visit)
	}
	if n.Items != nil {
		visit(field+"Item", n.Items)
	}
	if value, ok := n.AdditionalProperties.(*node); ok {
		visit(field+"Value", value)
	}
}
