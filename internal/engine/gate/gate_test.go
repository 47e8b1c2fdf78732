package gate_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"lemnos.dev/lemnos/internal/engine/gate"
)

func TestAGateIsOpenOnlyIfItsExpressionIsTrueForAll(t *testing.T) {
	var objects []unstructured.Unstructured
	for i, health := range []string{"OK", "WARN"} {
		var object unstructured.Unstructured
		text := fmt.Sprintf(`{"kind": "Ceph", "metadata": {"name": "c%d"}, "status": {"health": %q, "osds": 3, "list": [%s0]}}`, i, health, strings.Repeat("0,", 200))
		if err := object.UnmarshalJSON([]byte(text)); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}

	const costly = "object.status.list.all(a, object.status.list.all(b, object.status.list.all(c, a == c)))"
	for expression, want := range map[string]string{
		"object.status.osds >= 3 && node == 'w-0'": "<nil>",
		"object.status.health == 'OK'":             "not true for Ceph c1",
		"object.status.missing == 'OK'":            "fails on Ceph c0",
		"object.status.health":                     "not true for Ceph c0",
		costly:                                     "cost limit",
		"object.status.health ==":                  "wrong at column",
		"1 + 1":                                    "not true or false",
	} {
		g := gate.Gate{Objects: gate.Selector{Kind: "Ceph"}}
		err := g.Compile(expression)
		if err == nil {
			if g.Check(nil, "w-0") == nil {
				t.Errorf("%s: open with no object", expression)
			}
			err = g.Check(objects, "w-0")
		}
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %s", expression, err, want)
		}
	}
}
