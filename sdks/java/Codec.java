package glue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.msgpack.core.MessageBufferPacker;
import org.msgpack.core.MessagePack;
import org.msgpack.core.MessagePacker;
import org.msgpack.core.MessageUnpacker;

/** Values as msgpack: null, Boolean, Long, Double, String, byte[], List, Map and NDArray. */
final class Codec {
    private static final byte ARRAY_EXTENSION = 1;
    private final MessageBufferPacker packer = MessagePack.newDefaultBufferPacker();

    byte[] encode(Object value) {
        try {
            packer.clear();
            write(packer, value);
            return packer.toByteArray();
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    static Object decode(byte[] bytes) {
        try (var in = MessagePack.newDefaultUnpacker(bytes)) {
            return read(in);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static void write(MessagePacker out, Object value) throws IOException {
        if (value == null) out.packNil();
        else if (value instanceof Boolean flag) out.packBoolean(flag);
        else if (value instanceof Double || value instanceof Float) out.packDouble(((Number) value).doubleValue());
        else if (value instanceof BigInteger number) out.packBigInteger(number);
        else if (value instanceof Number number) out.packLong(number.longValue());
        else if (value instanceof String text) out.packString(text);
        else if (value instanceof byte[] bytes) out.packBinaryHeader(bytes.length).writePayload(bytes);
        else if (value instanceof NDArray array) writeArray(out, array);
        else if (value instanceof List<?> items) {
            out.packArrayHeader(items.size());
            for (Object item : items) write(out, item);
        } else if (value instanceof Map<?, ?> pairs) {
            out.packMapHeader(pairs.size());
            for (var pair : pairs.entrySet()) write(out.packString((String) pair.getKey()), pair.getValue());
        } else throw new GlueException("value", "a " + value.getClass().getSimpleName() + " cannot be sent");
    }

    private static void writeArray(MessagePacker out, NDArray array) throws IOException {
        var data = array.data().duplicate().clear();
        var payload = ByteBuffer.allocate(2 + 4 * array.shape().length + data.remaining()).order(ByteOrder.LITTLE_ENDIAN);
        payload.put((byte) NDArray.DTYPES.indexOf(array.dtype())).put((byte) array.shape().length);
        for (int length : array.shape()) payload.putInt(length);
        out.packExtensionTypeHeader(ARRAY_EXTENSION, payload.capacity()).writePayload(payload.put(data).array());
    }

    private static Object read(MessageUnpacker in) throws IOException {
        return switch (in.getNextFormat().getValueType()) {
            case NIL -> {
                in.unpackNil();
                yield null;
            }
            case BOOLEAN -> in.unpackBoolean();
            case INTEGER -> {
                BigInteger number = in.unpackBigInteger();
                yield number.bitLength() < Long.SIZE ? (Object) number.longValue() : number;
            }
            case FLOAT -> in.unpackDouble();
            case STRING -> in.unpackString();
            case BINARY -> in.readPayload(in.unpackBinaryHeader());
            case ARRAY -> {
                var items = new ArrayList<Object>();
                for (int left = in.unpackArrayHeader(); left > 0; left--) items.add(read(in));
                yield items;
            }
            case MAP -> {
                var pairs = new LinkedHashMap<String, Object>();
                for (int left = in.unpackMapHeader(); left > 0; left--) pairs.put(in.unpackString(), read(in));
                yield pairs;
            }
            case EXTENSION -> readArray(ByteBuffer.wrap(in.readPayload(in.unpackExtensionTypeHeader().getLength())));
        };
    }

    private static NDArray readArray(ByteBuffer payload) {
        String dtype = NDArray.DTYPES.get(payload.order(ByteOrder.LITTLE_ENDIAN).get());
        int[] shape = new int[payload.get()];
        for (int axis = 0; axis < shape.length; axis++) shape[axis] = payload.getInt();
        return new NDArray(dtype, shape, payload.slice());
    }
}
