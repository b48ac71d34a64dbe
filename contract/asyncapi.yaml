# Written by `python -m contract.generate`.
asyncapi: 3.0.0
info:
  title: Earful
  version: 0.1.0
  description: Earful's public topics, with the default EARFUL_PREFIX. Every event is delivered at least once.
defaultContentType: application/json
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
    description: '`earful up`''s usual one.'
channels:
  comment:
    address: earful.comments
    messages:
      comment:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/comment.json
        headers:
          type: object
          properties:
            traceparent:
              type: string
              description: W3C trace context. Optional.
        bindings:
          kafka:
            key:
              type: string
              description: The comment's id.
  feedback:
    address: earful.feedback
    messages:
      feedback:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/feedback.json
        bindings:
          kafka:
            key:
              type: string
              description: Any.
  article:
    address: earful.articles
    messages:
      article:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/article.json
        bindings:
          kafka:
            key:
              type: string
              description: <org>/<id>
        description: A record with no value deletes.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - compact
  routed:
    address: earful.routed.{org}.{route}
    parameters:
      org:
        description: The organisation.
      route:
        description: compliments, general, review, automated, or a department. A label that is unsafe here gets a digest.
    messages:
      routed:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/routed.json
        headers:
          type: object
          properties:
            traceparent:
              type: string
              description: W3C trace context. Optional.
        bindings:
          kafka:
            key:
              type: string
              description: The comment's id.
  reply:
    address: earful.replies.{org}
    parameters:
      org:
        description: The organisation.
    messages:
      reply:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/reply.json
        headers:
          type: object
          properties:
            traceparent:
              type: string
              description: W3C trace context. Optional.
        bindings:
          kafka:
            key:
              type: string
              description: The comment's id.
  recommendation:
    address: earful.recommendations.{org}
    parameters:
      org:
        description: The organisation.
    messages:
      recommendation:
        payload:
          schemaFormat: application/schema+json;version=draft-07
          schema:
            $ref: ./schemas/recommendation.json
        headers:
          type: object
          properties:
            traceparent:
              type: string
              description: W3C trace context. Optional.
        bindings:
          kafka:
            key:
              type: string
              description: The comment's id.
  deadLetter:
    address: earful.dead-letters
    messages:
      deadLetter:
        description: The record's own key, bytes and headers, unmasked. For operators only.
        contentType: application/octet-stream
        headers:
          type: object
          properties:
            letter:
              type: string
              description: An id, the same for every copy of one failure.
            origin:
              type: string
              description: Where the record first stood, as topic:partition:offset:timestamp.
            stage:
              type: string
              description: The step that refused it.
            reason:
              type: string
              description: Why.
          required:
          - letter
          - origin
          - stage
          - reason
operations:
  receiveComment:
    action: receive
    channel:
      $ref: '#/channels/comment'
  receiveFeedback:
    action: receive
    channel:
      $ref: '#/channels/feedback'
  receiveArticle:
    action: receive
    channel:
      $ref: '#/channels/article'
  sendRouted:
    action: send
    channel:
      $ref: '#/channels/routed'
  sendReply:
    action: send
    channel:
      $ref: '#/channels/reply'
  sendRecommendation:
    action: send
    channel:
      $ref: '#/channels/recommendation'
  sendDeadLetter:
    action: send
    channel:
      $ref: '#/channels/deadLetter'
