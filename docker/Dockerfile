# One image for every process. PyPI's torch carries CUDA, and runs on the CPU where there is no GPU.
FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore PYTHONUNBUFFERED=1
COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt
COPY . /source/
RUN pip install --no-deps /source

# A new volume takes its owner and mode from this folder.
RUN useradd --uid 10001 --create-home propaganda && install -d -o propaganda -g propaganda -m 700 /data
USER 10001
WORKDIR /data
ENV PROPAGANDA_DATA=/data HF_HOME=/data/encoders
EXPOSE 8000
ENTRYPOINT ["propaganda"]
CMD ["serve", "--host", "0.0.0.0"]
