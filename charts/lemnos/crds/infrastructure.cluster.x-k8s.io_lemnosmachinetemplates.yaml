---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
    clusterctl.cluster.x-k8s.io: ""
  name: lemnosmachinetemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: LemnosMachineTemplate
    listKind: LemnosMachineTemplateList
    plural: lemnosmachinetemplates
    singular: lemnosmachinetemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LemnosMachineTemplate is for a control plane or a MachineDeployment.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: Spec is what it should be.
            properties:
              template:
                description: Template is what each LemnosMachine is made from.
                properties:
                  metadata:
                    description: Metadata is added to its own.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations are too.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are added to its own.
                        type: object
                    type: object
                  spec:
                    description: Spec is copied.
                    properties:
                      additionsSecretName:
                        description: |-
                          AdditionsSecretName names a Secret whose key value is YAML to merge into the bootstrap
                          data: mappings by key, and lists by appending. It is for what no template should show.
                        maxLength: 253
                        type: string
                      hostSelector:
                        description: HostSelector picks Hosts by their labels. By
                          default any will do.
                        properties:
                          matchExpressions:
                            description: matchExpressions is a list of label selector
                              requirements. The requirements are ANDed.
                            items:
                              description: |-
                                A label selector requirement is a selector that contains values, a key, and an operator that
                                relates the key and values.
                              properties:
                                key:
                                  description: key is the label key that the selector
                                    applies to.
                                  type: string
                                operator:
                                  description: |-
                                    operator represents a key's relationship to a set of values.
                                    Valid operators are In, NotIn, Exists and DoesNotExist.
                                  type: string
                                values:
                                  description: |-
                                    values is an array of string values. If the operator is In or NotIn,
                                    the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                    the values array must be empty. This array is replaced during a strategic
                                    merge patch.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                              required:
                              - key
                              - operator
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: |-
                              matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                              map is equivalent to an element of matchExpressions, whose key field is "key", the
                              operator is "In", and the values array contains only "value". The requirements are ANDed.
                            type: object
                        type: object
                        x-kubernetes-map-type: atomic
                      wipeInstallDisk:
                        description: WipeInstallDisk lets Talos be installed on a
                          disk that holds data.
                        type: boolean
                    type: object
                type: object
            required:
            - template
            type: object
            x-kubernetes-validations:
            - message: a template's spec cannot change; make another, with a new name
              rule: 'has(self.template.spec) ? has(oldSelf.template.spec) && self.template.spec
                == oldSelf.template.spec : !has(oldSelf.template.spec)'
          status:
            description: Status is what the provider last saw.
            properties:
              capacity:
                additionalProperties:
                  anyOf:
                  - type: integer
                  - type: string
                  pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                  x-kubernetes-int-or-string: true
                description: Capacity is that of the smallest Host which it selects.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
