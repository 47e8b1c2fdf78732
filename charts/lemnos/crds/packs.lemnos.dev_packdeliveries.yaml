---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: packdeliveries.packs.lemnos.dev
spec:
  group: packs.lemnos.dev
  names:
    categories:
    - lemnos
    kind: PackDelivery
    listKind: PackDeliveryList
    plural: packdeliveries
    singular: packdelivery
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.pack
      name: Pack
      type: string
    - jsonPath: .status.ready
      name: Ready
      type: integer
    - jsonPath: .status.clusters
      name: Clusters
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: PackDelivery keeps a pack installed on some of the clusters in
          its namespace.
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
              clusterSelector:
                description: ClusterSelector selects further ones by their labels.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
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
              clusters:
                description: Clusters names TalosClusters.
                items:
                  maxLength: 49
                  type: string
                maxItems: 1000
                type: array
                x-kubernetes-list-type: set
              dependsOn:
                description: DependsOn has the spec.name of each pack that must be
                  healthy on a cluster first.
                items:
                  maxLength: 40
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
              pack:
                description: Pack names a ClusterPack. Naming another version upgrades,
                  or rolls back.
                maxLength: 253
                minLength: 1
                type: string
              queue:
                description: Queue names a Kueue LocalQueue in each cluster's tenant
                  namespace, for the Jobs.
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                type: string
              removal:
                default: keep
                description: Removal is what becomes of the objects on a cluster that
                  this no longer delivers to.
                enum:
                - keep
                - delete
                type: string
              timeout:
                description: Timeout is how long the objects have to become healthy.
                  The default is 10m.
                type: string
                x-kubernetes-validations:
                - message: timeout is from 1s to 2h
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('2h')
            required:
            - pack
            type: object
            x-kubernetes-validations:
            - message: name the clusters, or set clusterSelector; an empty selector
                takes them all
              rule: has(self.clusters) || has(self.clusterSelector)
          status:
            description: Status is what the operator last saw.
            properties:
              clusters:
                description: Clusters counts those that it delivers to.
                format: int32
                type: integer
              conditions:
                description: Conditions has Ready, and whatever else applies.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: ObservedGeneration is that of the spec which this status
                  describes.
                format: int64
                type: integer
              ready:
                description: Ready counts those on which the pack has become healthy.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
