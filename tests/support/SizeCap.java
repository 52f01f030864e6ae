import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A managed cluster's policy: records of up to 5 MB, and no say in the size of segments. */
public class SizeCap implements CreateTopicPolicy {
    public void validate(RequestMetadata topic) {
        if (topic.topic().startsWith("__")) {
            return; // Kafka's own topics.
        }
        Map<String, String> settings = topic.configs();
        if (Long.parseLong(settings.getOrDefault("max.message.bytes", "0")) > 5_000_000
                || settings.containsKey("segment.bytes")) {
            throw new PolicyViolationException("that setting is not allowed");
        }
        if (topic.topic().startsWith("banned")) {
            throw new PolicyViolationException("that name is not allowed");
        }
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
