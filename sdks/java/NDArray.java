package glue;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** An array of numbers. Its data is little-endian, and the last index varies fastest. */
public record NDArray(String dtype, int[] shape, ByteBuffer data) {
    /** In the order of their codes. */
    static final List<String> DTYPES = List.of("bool", "int8", "int16", "int32", "int64",
            "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64");

    public NDArray {
        if (!DTYPES.contains(dtype)) throw new IllegalArgumentException("there is no dtype " + dtype);
        data.order(ByteOrder.LITTLE_ENDIAN);
    }

    /** An array of uint8. */
    public static NDArray of(byte[] elements, int... shape) {
        return new NDArray("uint8", shape, ByteBuffer.wrap(elements));
    }

    /** An array of float32. */
    public static NDArray of(float[] elements, int... shape) {
        var array = new NDArray("float32", shape, ByteBuffer.allocate(Float.BYTES * elements.length));
        array.data.asFloatBuffer().put(elements);
        return array;
    }
}
