/** The only file that names the YAML library. */
export {
  CHOMPING_MODE,
  COLLECTION_STYLE,
  DEFAULT_SCALAR_STYLE_RULES,
  EVENT_ID,
  FAILSAFE_SCHEMA,
  getScalarValue,
  parseEvents,
  present,
  SCALAR_STYLE,
  YAMLException,
} from "js-yaml";
export type { AliasEvent, Event, MappingEvent, Node, ScalarEvent, ScalarNode, SequenceEvent } from "js-yaml";
