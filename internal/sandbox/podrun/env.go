package podrun

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// environment returns the variables that the kubelet gives a container.
func (p *pod) environment(ctx context.Context, c *corev1.Container) (map[string]string, error) {
	service, err := p.node.openService()
	if err != nil {
		return nil, err
	}
	port := strconv.Itoa(int(service.Port()))
	env := map[string]string{
		"KUBERNETES_SERVICE_HOST": service.Addr().String(), "KUBERNETES_SERVICE_PORT": port, "KUBERNETES_SERVICE_PORT_HTTPS": port,
		"KUBERNETES_PORT": "tcp://" + service.String(),
	}
	for _, from := range c.EnvFrom {
		var data map[string][]byte
		if ref := from.SecretRef; ref != nil {
			data, err = p.secret(ctx, ref.Name, ref.Optional)
		} else if ref := from.ConfigMapRef; ref != nil {
			data, err = p.configMap(ctx, ref.Name, ref.Optional)
		}
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			env[from.Prefix+key] = string(value)
		}
	}
	for _, v := range c.Env {
		value, set := expand(v.Value, env), true
		if v.ValueFrom != nil {
			if value, set, err = p.valueFrom(ctx, c, v.ValueFrom); err != nil {
				return nil, err
			}
		}
		if set {
			env[v.Name] = value
		}
	}
	return env, nil
}

// valueFrom does not set a value whose optional source is absent.
func (p *pod) valueFrom(ctx context.Context, c *corev1.Container, from *corev1.EnvVarSource) (value string, set bool, err error) {
	pick := func(data map[string][]byte, err error, source, key string, optional *bool) (string, bool, error) {
		value, set := data[key]
		if err == nil && !set && !isTrue(optional) {
			err = fmt.Errorf("couldn't find key %s in %s", key, source)
		}
		return string(value), set, err
	}
	switch {
	case from.FieldRef != nil:
		value, err = p.field(from.FieldRef.FieldPath)
	case from.ResourceFieldRef != nil:
		value, err = p.resource(c.Name, from.ResourceFieldRef)
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		data, err := p.secret(ctx, ref.Name, ref.Optional)
		return pick(data, err, "Secret "+p.object.Namespace+"/"+ref.Name, ref.Key, ref.Optional)
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		data, err := p.configMap(ctx, ref.Name, ref.Optional)
		return pick(data, err, "ConfigMap "+p.object.Namespace+"/"+ref.Name, ref.Key, ref.Optional)
	default:
		err = unsupported("this source of a variable")
	}
	return value, true, err
}

// withImageDefaults adds what the container runtime sets, which no $(VAR) can name.
func (p *pod) withImageDefaults(env map[string]string) (list []string) {
	all := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/", "HOSTNAME": p.hostname()}
	maps.Copy(all, env)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		list = append(list, name+"="+all[name])
	}
	return list
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// expand replaces each $(VAR) that env has, and leaves any other. $$ is a plain $.
func expand(text string, env map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "$$" {
			return "$"
		}
		if value, ok := env[match[2:len(match)-1]]; ok {
			return value
		}
		return match
	})
}
