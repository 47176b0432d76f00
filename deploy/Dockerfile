# Build from the top of the checkout: docker build -f deploy/Dockerfile -t sddist .
FROM python:3.11-slim

# Numba keys its cache by processor. Naming one lets every node use the kernels compiled here.
# x86-64-v3 needs AVX2. For Arm, build with --build-arg CPU=generic.
ARG CPU=x86-64-v3
ENV NUMBA_CPU_NAME=${CPU} \
    NUMBA_CPU_FEATURES="" \
    NUMBA_CACHE_DIR=/var/cache/sddist \
    HOME=/tmp \
    PYTHONUNBUFFERED=1

COPY pyproject.toml README.md /src/
COPY sddist /src/sddist
RUN pip install --no-cache-dir "/src[kubernetes,s3,http,sftp,delta,excel,sas,spss]"

# Numba also keys its cache by the sources' times, which an image rounds to whole seconds.
# It reads a cache only if it could write to it, so the folder belongs to the job's user.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp sddist \
    && package="$(python -c 'import sddist; print(*sddist.__path__)')" \
    && find "$package" -name "*.py" -exec touch -d 2000-01-01 {} + \
    && python -m compileall -q "$package" \
    && python -c "import sddist.numerics; sddist.numerics.compile_all()" \
    && chown -R 10001 /var/cache/sddist

USER 10001
WORKDIR /tmp
ENTRYPOINT ["sddist"]
CMD ["--help"]
